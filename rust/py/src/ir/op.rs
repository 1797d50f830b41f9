//! `Op`, and the typed views that ops come as.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use padfold_core::dialects::{Fold, Unfolded};
use padfold_core::ir::schema::{Effect, Row};
use padfold_core::ir::{self, OpId, OpRef, ValueId};
use padfold_core::syntax::{self, Style};
use padfold_core::{dialects, rewrite};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFrozenSet, PyList, PyString, PyTuple, PyType};
use pyo3::{IntoPyObjectExt, intern};
use rustc_hash::FxBuildHasher;

use super::attribute::{map_to_python, to_python};
use super::handles::{Ids, handle, values};
use super::module::text_of;
use super::{Attribute, Block, Module, Type, Value, bad_argument};
use crate::errors::{OrRaise, location};

#[pyclass(frozen, eq, subclass, module = "padfold.ir")]
pub struct Op {
    module: Py<Module>,
    id: OpId,
}

handle!(Op, OpId, ops, "op");

/// Per row, its view or None.
fn classes(py: Python<'_>) -> PyResult<&Bound<'_, PyList>> {
    static CLASSES: PyOnceLock<Py<PyList>> = PyOnceLock::new();
    let make = || PyList::new(py, dialects::rows().iter().map(|_| py.None())).map(Bound::unbind);
    Ok(CLASSES.get_or_try_init(py, make)?.bind(py))
}

#[pyfunction]
pub fn register_view(name: &str, view: &Bound<'_, PyType>) -> PyResult<()> {
    let Some(row) = dialects::row(name) else {
        return bad_argument(format!("{name} is not a known op"));
    };
    classes(view.py())?.set_item(row.number, view)
}

#[pyfunction]
pub fn op_names(family: &str) -> Vec<&'static str> {
    let belongs = |row: &&Row| match (family, dialects::fold_of(row.name)) {
        ("structured", _) => row.family.is_structured(),
        ("elementwise", _) => row.family.elementwise,
        ("all", _)
        | ("folded", Some(_))
        | ("integer", Some(Fold::Integer(..) | Fold::Division(..) | Fold::Shift(..)))
        | ("integer cast", Some(Fold::Resize(_)))
        | ("float", Some(Fold::Float(_))) => true,
        _ => false,
    };
    dialects::rows().iter().filter(belongs).map(|row| row.name).collect()
}

#[pyfunction]
pub fn op_attributes(name: &str) -> PyResult<Vec<&'static str>> {
    let Some(row) = dialects::row(name) else {
        return bad_argument(format!("{name} is not a known op"));
    };
    Ok(row.family.attributes().collect())
}

#[pyfunction]
pub fn op_refusal(name: &str) -> Option<String> {
    if dialects::row(name).is_some() { None } else { dialects::refusal(name) }
}

fn row_number(op: OpRef<'_>) -> Option<usize> {
    op.row().map(|row| row.number)
}

pub fn view<'py>(module: &Bound<'py, Module>, id: OpId) -> PyResult<Bound<'py, PyAny>> {
    let (py, op) = (module.py(), Op::of(module, id));
    let class = op.with(py, row_number)?.map(|number| classes(py)?.get_item(number)).transpose()?;
    match class.filter(|class| !class.is_none()) {
        Some(class) => class.call1((op,)),
        None => op.into_bound_py_any(py),
    }
}

pub fn views<'py>(module: &Bound<'py, Module>, ids: Vec<OpId>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    ids.into_iter().map(|id| view(module, id)).collect()
}

pub fn walk<'py>(
    module: &Bound<'py, Module>,
    owner: OpId,
    name: Option<&str>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let mut found = Vec::new();
    let is_named = |op: OpRef<'_>, name: &str| {
        (name == op.name() || name.starts_with(ir::OPAQUE)) && name == op.public_name()
    };
    Op::of(module, owner).with(module.py(), |owner| {
        owner.walk(&mut |op| {
            found.extend(name.is_none_or(|name| is_named(op, name)).then_some(op.id));
            true
        });
    })?;
    views(module, found)
}

impl Op {
    fn with<T>(&self, py: Python<'_>, read: impl FnOnce(OpRef<'_>) -> T) -> PyResult<T> {
        self.read(py, |module| read(module.op(self.id)))
    }

    fn tuple<'py>(
        &self,
        py: Python<'py>,
        read: impl FnOnce(OpRef<'_>) -> &[ValueId],
    ) -> PyResult<Bound<'py, PyTuple>> {
        values(self.module.bind(py), &self.with(py, |op| Ids::from_slice(read(op)))?)
    }

    fn blocks<'py>(
        &self,
        py: Python<'py>,
        blocks: &[ir::BlockId],
    ) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, blocks.iter().map(|&id| Block::of(self.module.bind(py), id)))
    }

    fn other<'py>(&self, py: Python<'py>, op: Option<OpId>) -> PyResult<Option<Bound<'py, PyAny>>> {
        op.map(|op| view(self.module.bind(py), op)).transpose()
    }

    /// What `read` finds, or an error that says what the op lacks.
    fn needs<T>(
        &self,
        py: Python<'_>,
        read: impl FnOnce(OpRef<'_>) -> Result<T, String>,
    ) -> PyResult<T> {
        self.with(py, |op| read(op).map_err(|cause| format!("{} {cause}", op.name())))?
            .or_else(bad_argument)
    }
}

fn only_result(op: OpRef<'_>) -> Result<ValueId, String> {
    if let &[only] = op.results() {
        Ok(only)
    } else {
        Err(format!("has {} results", op.results().len()))
    }
}

#[pymethods]
#[allow(clippy::redundant_closure_for_method_calls, reason = "the methods have one lifetime")]
impl Op {
    fn __hash__(&self) -> u64 {
        FxBuildHasher.hash_one(self.id)
    }

    #[new]
    fn new(py: Python<'_>, op: &Self) -> Self {
        Self { module: op.module.clone_ref(py), id: op.id }
    }

    #[getter]
    fn name<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        static NAMES: PyOnceLock<Vec<Py<PyString>>> = PyOnceLock::new();
        let intern =
            || dialects::rows().iter().map(|row| PyString::intern(py, row.name).unbind()).collect();
        Ok(
            match self.with(py, |op| row_number(op).ok_or_else(|| op.public_name().into_owned()))? {
                Ok(number) => NAMES.get_or_init(py, intern)[number].bind(py).clone(),
                Err(name) => PyString::new(py, &name),
            },
        )
    }

    #[getter]
    fn operands<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.tuple(py, |op| op.operands())
    }

    #[getter]
    fn results<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.tuple(py, |op| op.results())
    }

    #[getter]
    fn result(&self, py: Python<'_>) -> PyResult<Value> {
        Ok(Value::of(self.module.bind(py), self.needs(py, only_result)?))
    }

    #[getter]
    fn r#type(&self, py: Python<'_>) -> PyResult<Type> {
        self.needs(py, |op| Ok(Type(op.module[only_result(op)?].ty.clone())))
    }

    #[getter]
    fn functional_type(&self, py: Python<'_>) -> PyResult<Type> {
        self.with(py, |op| {
            let (inputs, results) = (op.operand_types().cloned(), op.result_types().cloned());
            Type(ir::Type::function(inputs.collect(), results.collect()))
        })
    }

    #[getter]
    fn attributes(&self, py: Python<'_>) -> PyResult<BTreeMap<String, Attribute>> {
        self.with(py, |op| {
            op.attrs.iter().map(|(key, attr)| (key.into(), Attribute(attr.clone()))).collect()
        })
    }

    #[pyo3(signature = (name, default=None))]
    fn attr<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        default: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.with(py, |op| op.attr(name).cloned())?
            .map_or(Ok(default), |attr| to_python(py, &attr).map(Some))
    }

    fn segment<'py>(&self, py: Python<'py>, position: usize) -> PyResult<Bound<'py, PyTuple>> {
        self.tuple(py, |op| op.group(position))
    }

    #[getter]
    fn regions<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let regions = self.with(py, |op| op.regions().to_vec())?;
        PyTuple::new(
            py,
            regions.iter().map(|blocks| self.blocks(py, blocks)).collect::<PyResult<Vec<_>>>()?,
        )
    }

    #[getter]
    fn body(&self, py: Python<'_>) -> PyResult<Block> {
        Ok(Block::of(
            self.module.bind(py),
            self.needs(py, |op| op.body().ok_or_else(|| "has no body".into()))?,
        ))
    }

    #[getter]
    fn successors<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.blocks(py, &self.with(py, |op| op.successors.clone())?)
    }

    #[getter]
    fn block(&self, py: Python<'_>) -> PyResult<Block> {
        Ok(Block::of(
            self.module.bind(py),
            self.needs(py, |op| op.block().ok_or_else(|| "is in no block".into()))?,
        ))
    }

    #[getter]
    fn parent<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.other(py, self.with(py, |op| op.parent().map(|parent| parent.id))?)
    }

    #[getter]
    fn module(&self, py: Python<'_>) -> Py<Module> {
        self.module.clone_ref(py)
    }

    /// Its `loc(...)` as the input has it, or else nothing.
    #[getter]
    fn _written_location(&self, py: Python<'_>) -> PyResult<String> {
        self.read(py, |module| {
            let text = &module.file.source.bytes()[module[self.id].place.written.clone()];
            String::from_utf8_lossy(text).into_owned()
        })
    }

    /// The `loc(...)` that an alias such as `#loc3` stands for in its file.
    fn _aliased_location(&self, py: Python<'_>, alias: &str) -> PyResult<Option<String>> {
        self.read(py, |module| match &module.file.aliases.get(alias)?.value {
            ir::Aliased::Location(text) => Some(text.clone()),
            _ => None,
        })
    }

    #[getter]
    fn location<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        location(py, self.read(py, |module| module.locate(self.id))?)
    }

    #[getter]
    fn captures(&self, py: Python<'_>) -> PyResult<Vec<Value>> {
        Ok(self
            .with(py, rewrite::captures)?
            .into_iter()
            .map(|id| Value::of(self.module.bind(py), id))
            .collect())
    }

    #[getter]
    fn is_pure(&self, py: Python<'_>) -> PyResult<bool> {
        self.with(py, |op| matches!(op.effect(), Effect::Pure | Effect::Reads))
    }

    #[getter]
    fn is_elementwise(&self, py: Python<'_>) -> PyResult<bool> {
        self.with(py, |op| op.row().is_some_and(|row| row.family.elementwise))
    }

    #[getter]
    fn is_exact(&self, py: Python<'_>) -> PyResult<bool> {
        self.with(py, |op| op.is_exact())
    }

    #[pyo3(name = "_fold")]
    #[expect(clippy::needless_pass_by_value, reason = "PyO3 extracts a list by value")]
    fn fold(&self, py: Python<'_>, operands: Vec<PyBackedBytes>) -> PyResult<Py<PyAny>> {
        let operands: Vec<&[u8]> = operands.iter().map(AsRef::as_ref).collect();
        match self.with(py, |op| dialects::fold(op, &operands))? {
            Ok(raw) => raw.into_py_any(py),
            Err(Unfolded::Undefined(reason)) => reason.into_py_any(py),
            Err(Unfolded::Unknown) => Ok(py.None()),
        }
    }

    #[getter]
    fn may_trap(&self, py: Python<'_>) -> PyResult<bool> {
        self.with(py, |op| op.may_trap())
    }

    #[getter]
    fn may_poison(&self, py: Python<'_>) -> PyResult<bool> {
        self.with(py, |op| op.may_poison())
    }

    #[getter]
    fn flags<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyFrozenSet>> {
        PyFrozenSet::new(py, self.with(py, |op| op.flags())?)
    }

    #[getter]
    fn why_opaque(&self, py: Python<'_>) -> PyResult<Option<String>> {
        self.with(py, |op| Some(format!("{} {}", op.name(), op.why_opaque()?)))
    }

    #[getter]
    fn is_constant_global(&self, py: Python<'_>) -> PyResult<bool> {
        self.with(py, |op| op.is_constant_global())
    }

    #[getter]
    fn is_live(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(self.module.try_borrow(py)?.0.ops.contains_key(self.id))
    }

    #[pyo3(signature = (name=None))]
    fn walk<'py>(&self, py: Python<'py>, name: Option<&str>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        walk(self.module.bind(py), self.id, name)
    }

    fn is_inside(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        let other = other.within(self.module.bind(py))?;
        self.with(py, |op| op.ancestors().any(|ancestor| ancestor.id == other))
    }

    fn lookup<'py>(&self, py: Python<'py>, symbol: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.other(py, self.with(py, |op| op.lookup(symbol).map(|found| found.id))?)
    }

    #[pyo3(name = "_reads")]
    fn reads(&self, py: Python<'_>, position: usize) -> PyResult<bool> {
        self.needs(py, |op| {
            let argument = op.body().and_then(|body| op.module[body].arguments.get(position));
            let argument = argument.ok_or_else(|| format!("has no operand {position}"))?;
            Ok(!op.module[*argument].uses().is_empty())
        })
    }

    #[pyo3(name = "_is_parallel")]
    fn is_parallel(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(!self.needs(py, dialects::reduction_loops)?.contains(&true))
    }

    #[pyo3(name = "_indexing_maps")]
    fn indexing_maps<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let maps = self.needs(py, dialects::indexing_maps)?;
        PyTuple::new(
            py,
            maps.iter().map(|map| map_to_python(py, map)).collect::<PyResult<Vec<_>>>()?,
        )
    }

    #[pyo3(name = "_iterators")]
    fn iterators<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let kinds = [intern!(py, "parallel"), intern!(py, "reduction")];
        PyTuple::new(
            py,
            self.needs(py, dialects::reduction_loops)?.into_iter().map(|r| kinds[usize::from(r)]),
        )
    }

    /// The custom form relies on an op's rules, so a new op that breaks them shows in generic form.
    fn __str__(&self, py: Python<'_>) -> PyResult<String> {
        let print = |module: &ir::Module| {
            let style =
                Style { generic: dialects::verify(module, self.id).is_err(), debuginfo: false };
            Ok(syntax::print_op(module, self.id, style))
        };
        text_of(&self.read(py, print)?.or_raise()?)
    }

    fn __repr__(&self, py: Python<'_>) -> String {
        self.with(py, |op| format!("<Op {}>", op.name())).unwrap_or_else(|_| "<Op, erased>".into())
    }
}
