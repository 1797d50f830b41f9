//! The one error type, and how it is shown.

use std::fmt;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Characters of a source line shown on each side of an error. A line can hold gigabytes.
const CLIP: usize = 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The text is not MLIR.
    Syntax,
    /// An op breaks one of its rules.
    Verify,
    /// The input is past a stated limit.
    Limit,
    /// A caller's argument does not fit.
    Argument,
    /// The operating system refused, with its error number if it gave one.
    Io(Option<i32>),
    Interrupted,
}

/// A place in a file. Lines and columns count from 1.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// The clipped source line, with a mark under the column.
    pub excerpt: String,
}

impl Location {
    /// `before` and `after` are the line's text on each side of the place; a part is enough.
    pub fn new(file: &str, line: usize, column: usize, before: &[u8], after: &[u8]) -> Self {
        let (head, tail) = (before.len().saturating_sub(CLIP), after.len().min(CLIP));
        let dots = |clipped: bool| if clipped { "..." } else { "" };
        let left = format!("{}{}", dots(head > 0), String::from_utf8_lossy(&before[head..]));
        let right = String::from_utf8_lossy(&after[..tail]);
        let text = format!("{left}{}{} ", right.trim_end(), dots(tail < after.len()));
        let mark = AnnotationKind::Primary.span(left.len()..left.len());
        let snippet = Snippet::source(&text).line_start(line).annotation(mark);
        let report = [Group::with_level(Level::ERROR).element(snippet)];
        let excerpt = Renderer::plain().term_width(4 * CLIP).render(&report);
        Self { file: file.to_owned(), line, column, excerpt }
    }
}

#[derive(Debug, Clone)]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    pub location: Option<Box<Location>>,
}

impl Error {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), location: None }
    }

    pub fn argument(message: impl Into<String>) -> Self {
        Self::new(Kind::Argument, message)
    }

    /// `verb` is what could not be done to `path`: "read" or "write".
    pub fn io(verb: &str, path: &Path, cause: &std::io::Error) -> Self {
        let message = format!("cannot {verb} {}: {cause}", path.display());
        Self::new(Kind::Io(cause.raw_os_error()), message)
    }

    pub fn at(mut self, location: Location) -> Self {
        self.location = Some(Box::new(location));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(at) = &self.location {
            write!(f, "{}:{}:{}: ", at.file, at.line, at.column)?;
        }
        write!(f, "error: {}", self.message)
    }
}

impl std::error::Error for Error {}
