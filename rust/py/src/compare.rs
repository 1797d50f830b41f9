//! The `padfold._core.compare` module: what the checker asks of a module's structure.
#![expect(clippy::needless_pass_by_value, reason = "PyO3 extracts arguments by value")]

use padfold_core::compare as core;
use padfold_core::error::Result;
use padfold_core::io::Watch;
use padfold_core::ir;
use pyo3::prelude::*;

use crate::data::{PyData, watched};
use crate::ir::{Module, Op, Type, Value};

#[pyclass(module = "padfold._core.compare")]
pub struct Digests {
    module: Py<Module>,
    inner: core::Digests,
}

impl Digests {
    fn with<T: Send>(
        &mut self,
        py: Python<'_>,
        work: impl FnOnce(&mut core::Digests, &ir::Module, &Watch) -> Result<T> + Send,
    ) -> PyResult<T> {
        let borrowed = self.module.try_borrow(py)?;
        let (inner, module) = (&mut self.inner, &borrowed.0);
        watched(py, None, |watch| {
            let digest = work(inner, module, watch)?;
            module.file.source.check_intact().map(|()| digest)
        })
    }
}

#[pymethods]
impl Digests {
    #[new]
    #[pyo3(signature = (module, by_identity=false))]
    fn new(module: Py<Module>, by_identity: bool) -> Self {
        Self { module, inner: core::Digests::new(by_identity) }
    }

    fn op(&mut self, py: Python<'_>, op: &Op) -> PyResult<core::Digest> {
        let op = op.within(self.module.bind(py))?;
        self.with(py, |digests, module, watch| digests.op(module, op, watch))
    }

    fn outline(&mut self, py: Python<'_>, op: &Op) -> PyResult<(core::Digest, Vec<Value>)> {
        let op = op.within(self.module.bind(py))?;
        let (digest, holes) =
            self.with(py, |digests, module, watch| digests.outline(module, op, watch))?;
        Ok((digest, holes.into_iter().map(|id| Value::of(self.module.bind(py), id)).collect()))
    }

    fn relabel(&mut self, py: Python<'_>, op: &Op, label: &str) -> PyResult<()> {
        self.inner.relabel(op.within(self.module.bind(py))?, label);
        Ok(())
    }

    fn attribute(&mut self, py: Python<'_>, op: &Op, name: &str) -> PyResult<core::Digest> {
        let op = op.within(self.module.bind(py))?;
        self.with(py, |digests, module, watch| digests.attribute(module.op(op), name, watch))
    }

    fn r#type(&mut self, py: Python<'_>, r#type: &Type) -> PyResult<core::Digest> {
        self.with(py, |digests, module, watch| digests.ty(module, &r#type.0, watch))
    }
}

#[pyfunction]
fn data_digest(py: Python<'_>, data: &PyData) -> PyResult<[u8; 32]> {
    watched(py, None, |watch| core::data_digest(&data.0, watch)).map(Into::into)
}

#[pyfunction]
fn is_private(module: &Bound<'_, Module>, op: &Op) -> PyResult<bool> {
    let op = op.within(module)?;
    Ok(core::is_private(module.try_borrow()?.0.op(op)))
}

#[pyfunction]
fn stages(
    module: &Bound<'_, Module>,
    function: &Op,
    wanted: Vec<Bound<'_, Op>>,
    ignored: Vec<Bound<'_, Op>>,
) -> PyResult<Option<Vec<usize>>> {
    let ids = |ops: &[Bound<'_, Op>]| -> PyResult<Vec<_>> {
        ops.iter().map(|op| op.get().within(module)).collect()
    };
    let (function, wanted, ignored) = (function.within(module)?, ids(&wanted)?, ids(&ignored)?);
    Ok(core::stages(module.try_borrow()?.0.op(function), &wanted, &ignored))
}

#[pyfunction]
fn cleanup_fault(
    before: &Bound<'_, Module>,
    after: &Module,
) -> PyResult<Option<(Op, &'static str)>> {
    let fault = core::cleanup_fault(&before.try_borrow()?.0, &after.0);
    Ok(fault.map(|(op, cause)| (Op::of(before, op), cause)))
}

#[pyfunction]
fn restore(module: &mut Module, clone: &Module) {
    module.0.clone_from(&clone.0);
}

#[pymodule(submodule, module = "padfold._core")]
pub mod compare {
    #[pymodule_export]
    use super::{Digests, cleanup_fault, data_digest, is_private, restore, stages};
}
