//! `Editor`: the driver's way to change a module.

use std::sync::Arc;

use padfold_core::dialects;
use padfold_core::ir::schema::Family;
use padfold_core::ir::{self, Attr, Draft, Elements, Form, OpId, ValueId};
use padfold_core::rewrite::{self, Mapping, Point};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use super::attribute::from_python;
use super::handles::values;
use super::op::{view, views};
use super::{Block, Module, Op, Type, Value, bad_argument};
use crate::errors::OrRaise;

/// Its state is in the module, so that two editors cannot hold half a rewrite each.
#[pyclass(frozen, module = "padfold._core")]
pub struct Editor(Py<Module>);

type Any<'py> = Bound<'py, PyAny>;

fn collect<T, C: FromIterator<T>>(
    items: &Any<'_>,
    read: impl Fn(&Any<'_>) -> PyResult<T>,
) -> PyResult<C> {
    // Most lists are short, so making an iterator object would be most of the cost.
    if let Ok(tuple) = items.cast_exact::<PyTuple>() {
        tuple.iter_borrowed().map(|item| read(&item)).collect()
    } else if let Ok(list) = items.cast_exact::<PyList>() {
        list.iter().map(|item| read(&item)).collect()
    } else {
        items.try_iter()?.map(|item| read(&item?)).collect()
    }
}

fn types<C: FromIterator<ir::Type>>(items: &Any<'_>) -> PyResult<C> {
    collect(items, |item| Ok(item.cast::<Type>()?.get().0.clone()))
}

impl Editor {
    fn edit<T>(
        &self,
        py: Python<'_>,
        edit: impl FnOnce(&mut rewrite::Editor, &mut ir::Module) -> T,
    ) -> PyResult<T> {
        let Module(module, editor) = &mut *self.0.try_borrow_mut(py)?;
        Ok(edit(editor, module))
    }

    fn value(&self, value: &Any<'_>) -> PyResult<ValueId> {
        value.cast::<Value>()?.get().within(self.0.bind(value.py()))
    }

    fn values<C: FromIterator<ValueId>>(&self, items: &Any<'_>) -> PyResult<C> {
        collect(items, |item| self.value(item))
    }

    fn pairs(&self, old: &Any<'_>, new: &Any<'_>) -> PyResult<Vec<(ValueId, ValueId)>> {
        Ok(self.values::<Vec<_>>(old)?.into_iter().zip(self.values::<Vec<_>>(new)?).collect())
    }

    fn ops(&self, items: &Any<'_>) -> PyResult<Vec<OpId>> {
        collect(items, |item| item.cast::<Op>()?.get().within(self.0.bind(item.py())))
    }
}

#[pymethods]
impl Editor {
    #[new]
    fn new(module: Py<Module>) -> Self {
        Self(module)
    }

    fn seed(
        &self,
        py: Python<'_>,
        names: Option<Vec<String>>,
        bottom_up: bool,
        revisit: bool,
    ) -> PyResult<usize> {
        self.edit(py, |editor, module| {
            editor.seed(module, names, bottom_up, revisit);
            module.ops.len()
        })
    }

    fn pop<'py>(&self, py: Python<'py>) -> PyResult<Option<Any<'py>>> {
        self.edit(py, |editor, module| editor.pop(module))?
            .map(|op| view(self.0.bind(py), op))
            .transpose()
    }

    fn begin(&self, py: Python<'_>, root: &Op) -> PyResult<()> {
        let root = root.within(self.0.bind(py))?;
        self.edit(py, |editor, module| editor.begin(module, root))?.or_raise()
    }

    fn enter(&self, py: Python<'_>, place: &Any<'_>) -> PyResult<()> {
        let point = match place.cast::<Block>() {
            Ok(block) => Point::End(block.get().within(self.0.bind(py))?),
            Err(_) => Point::Before(place.cast::<Op>()?.get().within(self.0.bind(py))?),
        };
        self.edit(py, |editor, _| editor.enter(point))?.or_raise()
    }

    fn leave(&self, py: Python<'_>) -> PyResult<()> {
        self.edit(py, |editor, _| editor.leave())
    }

    fn block(&self, py: Python<'_>, types: &Any<'_>) -> PyResult<Block> {
        let types = self::types(types)?;
        Ok(Block::of(self.0.bind(py), self.edit(py, |editor, module| editor.block(module, types))?))
    }

    fn around(&self, op: &Op, types: &Any<'_>, terminator: &str) -> PyResult<Block> {
        let (owner, types) = (self.0.bind(types.py()), self::types(types)?);
        let op = op.within(owner)?;
        let block =
            self.edit(owner.py(), |editor, module| editor.around(module, op, types, terminator))?;
        Ok(Block::of(owner, block.or_raise()?))
    }

    fn create<'py>(
        &self,
        name: &str,
        operands: &Any<'py>,
        types: &Any<'py>,
        attributes: Option<&Bound<'py, PyDict>>,
        blocks: &Any<'py>,
    ) -> PyResult<Any<'py>> {
        let (py, mut draft) =
            (operands.py(), Draft { types: self::types(types)?, ..Draft::default() });
        // Converting a value may run Python code, which could change the dict.
        for (key, value) in attributes.into_iter().flatten().collect::<Vec<_>>() {
            draft.attrs.set(key.extract::<String>()?, from_python(&value, 0)?);
        }
        draft.regions = collect(blocks, |block| {
            Ok(vec![block.cast::<Block>()?.get().within(self.0.bind(py))?])
        })?;
        draft.operands = self.values(operands)?;
        view(
            self.0.bind(py),
            self.edit(py, |editor, module| editor.create(module, name, draft))?.or_raise()?,
        )
    }

    #[pyo3(name = "clone")]
    fn copy<'py>(
        &self,
        py: Python<'py>,
        op: &Op,
        operands: Option<&Any<'_>>,
        types: Option<&Any<'_>>,
        mapping: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Any<'py>> {
        let (owner, types) = (self.0.bind(py), types.map(self::types).transpose()?);
        let (id, operands) =
            (op.within(owner)?, operands.map(|items| self.values(items)).transpose()?);
        // Only the values that the op uses are looked up, so a long mapping costs nothing.
        let mut known = Mapping::default();
        if let Some(mapping) = mapping {
            for used in self.edit(py, |_, module| {
                [module.op(id).operands(), &rewrite::captures(module.op(id))].concat()
            })? {
                if let Some(new) = mapping.get_item(Value::of(owner, used))? {
                    known.insert(used, self.value(&new)?);
                }
            }
        }
        let copy = self
            .edit(py, |editor, module| editor.copy(module, id, operands, types, &mut known))?
            .or_raise()?;
        if let Some(mapping) = mapping {
            for (old, new) in known {
                mapping.set_item(Value::of(owner, old), Value::of(owner, new))?;
            }
        }
        view(owner, copy)
    }

    fn inline<'py>(
        &self,
        block: &Block,
        arguments: &Any<'py>,
        indices: Option<&Any<'_>>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (py, arguments) = (arguments.py(), self.values::<Vec<_>>(arguments)?);
        let (owner, mut mapping) = (self.0.bind(py), Mapping::default());
        let id = block.within(owner)?;
        if let Some(indices) = indices {
            for (result, dim) in self.edit(py, |_, module| loop_indices(module, id))? {
                mapping.insert(result, self.value(&indices.call1((dim,))?)?);
            }
        }
        let id = block.within(owner)?;
        values(
            owner,
            &self
                .edit(py, |editor, module| editor.inline(module, id, &arguments, mapping))?
                .or_raise()?,
        )
    }

    fn created<'py>(&self, py: Python<'py>) -> PyResult<Vec<Any<'py>>> {
        views(self.0.bind(py), self.edit(py, |editor, module| editor.created(module))?)
    }

    fn check(&self, old: &Any<'_>, new: &Any<'_>, erased: &Any<'_>) -> PyResult<()> {
        let (pairs, erased) = (self.pairs(old, new)?, self.ops(erased)?);
        self.edit(old.py(), |editor, module| editor.check(module, &pairs, &erased))?.or_raise()
    }

    fn commit(&self, old: &Any<'_>, new: &Any<'_>, erased: &Any<'_>) -> PyResult<()> {
        let (pairs, erased) = (self.pairs(old, new)?, self.ops(erased)?);
        self.edit(old.py(), |editor, module| editor.commit(module, &pairs, &erased))?.or_raise()
    }

    fn rollback(&self, py: Python<'_>) -> PyResult<()> {
        self.edit(py, rewrite::Editor::rollback)
    }

    fn remove_dead_code(&self, py: Python<'_>) -> PyResult<usize> {
        self.edit(py, |_, module| rewrite::remove_dead_code(module))
    }

    fn merge_equal_ops(&self, py: Python<'_>) -> PyResult<usize> {
        self.edit(py, |_, module| rewrite::merge_equal_ops(module))
    }

    fn set_attribute(
        &self,
        py: Python<'_>,
        op: &Op,
        name: &str,
        value: Option<&Any<'_>>,
    ) -> PyResult<()> {
        let value = value.map(|value| from_python(value, 0)).transpose()?;
        let op = op.within(self.0.bind(py))?;
        let set = |module: &mut ir::Module| {
            let before = module[op].attrs.clone();
            module[op].attrs.retain(|key, _| key != name);
            if let Some(value) = value {
                module[op].attrs.set(name.to_owned(), value);
            }
            dialects::verify_op(module.op(op)).inspect_err(|_| module[op].attrs = before)
        };
        self.edit(py, |_, module| set(module))?.or_raise()
    }

    /// The loop nests and the ops that make a tensor, in program order.
    fn tensor_ops<'py>(&self, py: Python<'py>) -> PyResult<Vec<Any<'py>>> {
        let mut found = Vec::new();
        self.edit(py, |_, module| {
            module.op(module.top).walk(&mut |op| {
                let is_nest = op.family().is_some_and(Family::is_structured);
                if is_nest || op.result_types().any(|ty| ty.tensor_shape().is_some()) {
                    found.push(op.id);
                }
                true
            });
        })?;
        views(self.0.bind(py), found)
    }

    /// The ops that no table row describes.
    fn unknown_ops<'py>(&self, py: Python<'py>) -> PyResult<Vec<Any<'py>>> {
        let mut found = Vec::new();
        self.edit(py, |_, module| {
            module.op(module.top).walk(&mut |op| {
                found.extend(op.family().is_none().then_some(op.id));
                !op.has_implied_body()
            });
        })?;
        views(self.0.bind(py), found)
    }

    fn set_type(&self, value: &Any<'_>, r#type: &Type) -> PyResult<()> {
        let id = self.value(value)?;
        self.edit(value.py(), |_, module| module[id].ty = r#type.0.clone())
    }

    fn set_operand(&self, op: &Op, position: usize, value: &Any<'_>) -> PyResult<()> {
        let (op, id) = (op.within(self.0.bind(value.py()))?, self.value(value)?);
        let fits = self.edit(value.py(), |_, module| {
            let fits = position < module.op(op).operands().len() && module.dominates(id, op);
            if fits {
                module.set_operand(op, position, id);
            }
            fits
        })?;
        if fits { Ok(()) } else { bad_argument("the op cannot use that value at that position") }
    }

    fn bind_global(&self, op: &Op, constant: &Any<'_>) -> PyResult<()> {
        let (py, mut attr) = (constant.py(), from_python(constant, 0)?);
        let op = op.within(self.0.bind(py))?;
        if attr.ty().is_none() {
            return bad_argument("a global is bound to a constant");
        }
        self.edit(py, |_, module| {
            if let Attr::Elements(elements) = &attr {
                let name =
                    module.op(op).attr("sym_name").and_then(Attr::as_str).unwrap_or("parameter");
                let (ty, blob) = (elements.ty.clone(), elements.blob.clone());
                attr = Attr::Elements(Arc::new(Elements {
                    ty,
                    form: Form::Derived(name.into()),
                    blob,
                }));
            }
            module.bound.insert(op, attr);
        })
    }
}

/// The result and the loop of each `linalg.index` that reads the loops of the block's own op.
fn loop_indices(module: &ir::Module, block: ir::BlockId) -> Vec<(ValueId, i64)> {
    let mut found = Vec::new();
    let mut visit = |op: ir::OpRef<'_>| {
        if op.name() == "linalg.index" {
            found.extend(op.results().first().copied().zip(op.attr("dim").and_then(Attr::as_int)));
        }
        !op.family().is_some_and(Family::is_structured)
    };
    for op in module.ops_of(block) {
        if visit(op) {
            op.walk(&mut visit);
        }
    }
    found
}
