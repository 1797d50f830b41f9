# `make docs` builds the site. Paths are those of the repository: see .ci/site_layout.py.
site_name: padfold
strict: true
use_directory_urls: false
hooks: [.ci/site_layout.py]

nav:
  - Home: README.md
  - Models:
      - docs/exports.md
      - docs/packing.md
      - docs/bench.md
      - docs/language-models.md
      - docs/shapes.md
      - docs/padding.md
      - docs/passes.md
      - docs/parameters.md
      - docs/running.md
      - docs/verification.md
  - Checkpoints:
      - docs/align.md
      - docs/weights.md
      - docs/batches.md
  - Python:
      - docs/library.md
      - docs/arrays.md
      - docs/patterns.md
      - docs/api.md
  - Reference:
      - docs/command.md
      - docs/outputs.md
      - docs/ops.md
      - docs/limits.md
      - docs/glossary.md
      - docs/performance.md
      - CHANGELOG.md
  - Inside:
      - docs/architecture.md
      - docs/data-path.md
      - docs/proofs.md
      - docs/upstream-bugs.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # GitHub's anchors, so that a link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_labels: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
