//! `Module`: reading and writing files.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use padfold_core::constants::Document;
use padfold_core::io::Source;
use padfold_core::syntax::{self, DIVIDER, Style};
use padfold_core::{dialects, ir, rewrite};
use pyo3::prelude::*;

use super::op::{view, views, walk};
use crate::data::{PyDocument, watched};
use crate::errors::OrRaise;

#[pyclass(module = "padfold")]
pub struct Module(pub ir::Module, pub rewrite::Editor);

impl Module {
    fn new(module: ir::Module) -> Self {
        Self(module, rewrite::Editor::default())
    }
}

/// The first bytes of MLIR bytecode, which `padfold.bytecode` converts with IREE's tool.
const BYTECODE: &[u8] = b"ML\xefR";

fn open(py: Python<'_>, path: &Path) -> PyResult<Arc<Source>> {
    let read = |_: &_| if path == "-" { Source::stdin() } else { Source::open(path) };
    as_text(py, watched(py, None, read)?)
}

/// `source`, or if it is bytecode then its text under the same name.
fn as_text(py: Python<'_>, source: Arc<Source>) -> PyResult<Arc<Source>> {
    if !source.bytes().starts_with(BYTECODE) {
        return Ok(source);
    }
    // A mapped source is a file that the tool can open by itself. Any other may be a pipe.
    let bytes = (!source.is_mapped()).then(|| source.bytes());
    let text = py.import("padfold.bytecode")?.call_method1("read", (source.name(), bytes))?;
    let file = std::fs::File::open(text.getattr("name")?.extract::<PathBuf>()?);
    text.call_method0("close")?;
    source.converted(file?).or_raise()
}

#[pyfunction]
#[allow(clippy::needless_pass_by_value, reason = "PyO3 hands over an owned path")]
pub fn load(py: Python<'_>, path: PathBuf) -> PyResult<Module> {
    let source = open(py, &path)?;
    watched(py, None, |watch| syntax::parse(&source, watch)).map(Module::new)
}

#[pyfunction]
#[allow(clippy::needless_pass_by_value, reason = "PyO3 hands over an owned path")]
pub fn load_parts(py: Python<'_>, path: PathBuf) -> PyResult<Vec<Module>> {
    let source = open(py, &path)?;
    let parts = watched(py, None, |watch| syntax::parse_parts(&source, watch))?;
    Ok(parts.into_iter().map(Module::new).collect())
}

#[pyfunction]
#[pyo3(signature = (text, name="<string>"))]
pub fn parse(text: &Bound<'_, PyAny>, name: &str) -> PyResult<Module> {
    let bytes = text.extract::<&[u8]>().or_else(|_| text.extract::<&str>().map(str::as_bytes))?;
    let source = as_text(text.py(), Source::from_bytes(name, bytes.to_vec()))?;
    watched(text.py(), None, |watch| syntax::parse(&source, watch)).map(Module::new)
}

#[pyfunction]
#[allow(clippy::needless_pass_by_value, reason = "PyO3 hands over owned arguments")]
pub fn print_parts(modules: Vec<PyRef<'_, Module>>, generic: bool, debuginfo: bool) -> PyDocument {
    let mut document = Document::default();
    for (position, module) in modules.iter().enumerate() {
        if position > 0 {
            document.text.extend(["\n", DIVIDER, "\n"]);
        }
        document.append(syntax::print(&module.0, Style { generic, debuginfo }));
    }
    PyDocument(document)
}

pub fn text_of(document: &Document) -> PyResult<String> {
    Ok(String::from_utf8_lossy(&document.to_vec().or_raise()?).into())
}

#[pymethods]
impl Module {
    #[getter]
    fn op<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let top = this.try_borrow()?.0.top;
        view(this, top)
    }

    #[pyo3(signature = (name=None))]
    fn walk<'py>(this: &Bound<'py, Self>, name: Option<&str>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let top = this.try_borrow()?.0.top;
        walk(this, top, name)
    }

    #[pyo3(name = "_set_aside")]
    fn set_aside<'py>(this: &Bound<'py, Self>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let mut found = Vec::new();
        let module = this.try_borrow()?;
        module.0.op(module.0.top).walk(&mut |op| {
            found.extend((op.hides_region() || op.why_opaque().is_some()).then_some(op.id));
            !op.has_implied_body()
        });
        views(this, found)
    }

    #[pyo3(name = "clone")]
    fn copy(&self) -> Self {
        Self::new(self.0.clone())
    }

    fn verify(&self) -> PyResult<()> {
        dialects::verify(&self.0, self.0.top).or_raise()
    }

    #[pyo3(signature = (*, generic=false, debuginfo=false))]
    fn text(&self, generic: bool, debuginfo: bool) -> PyResult<String> {
        text_of(&syntax::print(&self.0, Style { generic, debuginfo }))
    }

    #[pyo3(signature = (path, *, generic=false, debuginfo=false, progress=None))]
    fn save(
        this: Bound<'_, Self>,
        path: Bound<'_, PyAny>,
        generic: bool,
        debuginfo: bool,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<()> {
        let saving = this.py().import("padfold.saving")?;
        saving.call_method1("save", (this, path, generic, debuginfo, progress)).map(drop)
    }

    #[getter(_origin)]
    fn origin(&self) -> Option<&OsStr> {
        self.0.file.source.path().map(Path::as_os_str)
    }

    #[pyo3(name = "_census")]
    fn census(&self) -> (usize, usize) {
        rewrite::census(&self.0)
    }

    #[pyo3(name = "_symbol_uses")]
    fn symbol_uses(&self) -> HashMap<String, usize> {
        rewrite::symbol_uses(&self.0).into_iter().collect()
    }

    fn __str__(&self) -> PyResult<String> {
        self.text(false, false)
    }

    fn __repr__(&self) -> String {
        format!("<Module {}>", self.0.file.source.name())
    }
}
