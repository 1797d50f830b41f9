//! `Value` and `Block`, and what every handle does: check that it still names something.

use std::hash::BuildHasher;

use padfold_core::ir::{self, BlockId, Owner, ValueId};
use padfold_core::rewrite;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::attribute::to_constant;
use super::op::{view, views};
use super::{Module, Op, Type};

/// The module is borrowed only inside `read`, where no Python code runs.
macro_rules! handle {
    ($class:ident, $id:ty, $arena:ident, $what:literal) => {
        impl $class {
            pub fn of(module: &Bound<'_, Module>, id: $id) -> Self {
                Self { module: module.clone().unbind(), id }
            }

            fn read<T>(&self, py: Python<'_>, read: impl FnOnce(&ir::Module) -> T) -> PyResult<T> {
                let module = self.module.try_borrow(py)?;
                let result = module.0.$arena.contains_key(self.id).then(|| read(&module.0));
                drop(module);
                result.ok_or_else(|| super::stale(py, concat!("the ", $what, " was erased")))
            }

            /// The id, if it names something in `module`.
            pub fn within(&self, module: &Bound<'_, Module>) -> PyResult<$id> {
                if !self.module.is(module) {
                    return Err(super::stale(
                        module.py(),
                        concat!("the ", $what, " belongs to another module"),
                    ));
                }
                self.read(module.py(), |_| self.id)
            }
        }

        impl PartialEq for $class {
            fn eq(&self, other: &Self) -> bool {
                self.id == other.id && self.module.is(&other.module)
            }
        }
    };
}
pub(super) use handle;

#[pyclass(frozen, eq, module = "padfold.ir")]
pub struct Value {
    module: Py<Module>,
    id: ValueId,
}

#[pyclass(frozen, eq, module = "padfold.ir")]
pub struct Block {
    module: Py<Module>,
    id: BlockId,
}

handle!(Value, ValueId, values, "value");
handle!(Block, BlockId, blocks, "block");

/// Holds the operands, results or arguments of most ops without an allocation.
pub type Ids = SmallVec<[ValueId; 6]>;

pub fn values<'py>(module: &Bound<'py, Module>, ids: &[ValueId]) -> PyResult<Bound<'py, PyTuple>> {
    PyTuple::new(module.py(), ids.iter().map(|&id| Value::of(module, id)))
}

#[pymethods]
impl Value {
    fn __hash__(&self) -> u64 {
        FxBuildHasher.hash_one(self.id)
    }

    #[getter]
    fn r#type(&self, py: Python<'_>) -> PyResult<Type> {
        self.read(py, |module| Type(module[self.id].ty.clone()))
    }

    #[getter]
    fn op<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        match self.read(py, |module| module[self.id].owner)? {
            Owner::Op(op) => view(self.module.bind(py), op).map(Some),
            Owner::Block(_) => Ok(None),
        }
    }

    #[getter]
    fn block(&self, py: Python<'_>) -> PyResult<Option<Block>> {
        Ok(self
            .read(py, |module| module.block_of(self.id))?
            .map(|id| Block::of(self.module.bind(py), id)))
    }

    #[getter]
    fn index(&self, py: Python<'_>) -> PyResult<usize> {
        self.read(py, |module| module[self.id].position)
    }

    #[getter]
    fn name(&self, py: Python<'_>) -> PyResult<Option<String>> {
        self.read(py, |module| module[self.id].name.map(|name| module.names[name.0].to_string()))
    }

    #[getter]
    fn uses<'py>(&self, py: Python<'py>) -> PyResult<Vec<(Bound<'py, PyAny>, usize)>> {
        let uses = self.read(py, |module| module[self.id].uses().to_vec())?;
        uses.into_iter()
            .map(|(op, position)| Ok((view(self.module.bind(py), op)?, position)))
            .collect()
    }

    #[getter]
    fn users<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let users =
            self.read(py, |module| module[self.id].uses().iter().map(|(op, _)| *op).collect())?;
        views(self.module.bind(py), users)
    }

    #[getter]
    fn use_count(&self, py: Python<'_>) -> PyResult<usize> {
        self.read(py, |module| module[self.id].uses().len())
    }

    #[getter]
    fn constant<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let found = self.read(py, |module| {
            Some((module.constant(self.id)?.clone(), module[self.id].ty.clone()))
        })?;
        found.map_or(Ok(None), |(attr, ty)| to_constant(py, &attr, &ty))
    }

    #[getter]
    fn as_int(&self, py: Python<'_>) -> PyResult<Option<i64>> {
        self.read(py, |module| module.constant(self.id)?.as_int())
    }

    #[pyo3(name = "_plain_inputs")]
    fn plain_inputs<'py>(
        &self,
        py: Python<'py>,
        block: &Block,
    ) -> PyResult<Option<Bound<'py, PyTuple>>> {
        let found = self.read(py, |module| {
            rewrite::plain_inputs(module, self.id, block.id).map(SmallVec::<[_; 4]>::from_slice)
        })?;
        found.map(|inputs| values(self.module.bind(py), &inputs)).transpose()
    }

    #[getter(_empty_init)]
    fn empty_init(&self, py: Python<'_>) -> PyResult<Option<Self>> {
        let found = self.read(py, |module| rewrite::empty_init(module, self.id))?;
        Ok(found.map(|id| Self::of(self.module.bind(py), id)))
    }

    fn dominates(&self, py: Python<'_>, op: &Op) -> PyResult<bool> {
        let op = op.within(self.module.bind(py))?;
        self.read(py, |module| module.dominates(self.id, op))
    }

    fn __repr__(&self, py: Python<'_>) -> String {
        let describe = || {
            Some(format!(
                "<Value %{} : {}>",
                self.name(py).ok()?.unwrap_or_default(),
                self.r#type(py).ok()?.0
            ))
        };
        describe().unwrap_or_else(|| "<Value, erased>".into())
    }
}

#[pymethods]
impl Block {
    fn __hash__(&self) -> u64 {
        FxBuildHasher.hash_one(self.id)
    }

    #[getter]
    fn arguments<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        values(
            self.module.bind(py),
            &self.read(py, |module| Ids::from_slice(&module[self.id].arguments))?,
        )
    }

    #[getter]
    fn ops<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        views(
            self.module.bind(py),
            self.read(py, |module| module.ops_of(self.id).map(|op| op.id).collect())?,
        )
    }

    #[getter]
    fn yielded<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let operands =
            self.read(py, |module| module.last_of(self.id).map(|op| op.operands().to_vec()))?;
        values(self.module.bind(py), &operands.unwrap_or_default())
    }

    #[getter]
    fn parent<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.read(py, |module| module[self.id].parent)?
            .map(|op| view(self.module.bind(py), op))
            .transpose()
    }
}
