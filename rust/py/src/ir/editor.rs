//! `Editor`: the driver's way to change a module.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use padfold_core::dialects;
use padfold_core::ir::schema::Family;
use padfold_core::ir::{self, Attr, Attrs, Draft, Elements, Form, OpId, ValueId};
use padfold_core::rewrite::{self, Mapping, Point};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::attribute::from_python;
use super::handles::{Ids, values};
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

fn attrs(op: &str, attributes: &Bound<'_, PyDict>) -> PyResult<Attrs> {
    let (family, mut attrs) =
        (dialects::row(op).map_or(&Family::PLAIN, |row| row.family), Attrs::default());
    // Converting a value may run Python code, which could change the dict.
    for (key, value) in attributes.iter().collect::<SmallVec<[_; 4]>>() {
        attrs.set(family.key(key.extract()?), from_python(&value, 0)?);
    }
    Ok(attrs)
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

    fn pairs(&self, old: &Any<'_>, new: &Any<'_>) -> PyResult<SmallVec<[(ValueId, ValueId); 2]>> {
        Ok(self.values::<Ids>(old)?.into_iter().zip(self.values::<Ids>(new)?).collect())
    }

    /// Adds to `mapping` the value that `indices` gives for each `linalg.index` of a body.
    fn map_indices(
        &self,
        block: ir::BlockId,
        indices: &Any<'_>,
        mapping: &mut Mapping,
    ) -> PyResult<()> {
        for (result, dim) in self.edit(indices.py(), |_, module| loop_indices(module, block))? {
            mapping.insert(result, self.value(&indices.call1((dim,))?)?);
        }
        Ok(())
    }

    fn ops(&self, items: &Any<'_>) -> PyResult<SmallVec<[OpId; 2]>> {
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
        let types: Vec<_> = self::types(types)?;
        Ok(Block::of(self.0.bind(py), self.edit(py, |editor, module| editor.block(module, types))?))
    }

    fn generic_around<'py>(
        &self,
        op: &Op,
        inits: &Any<'py>,
        attributes: &Bound<'py, PyDict>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (owner, attrs) = (self.0.bind(inits.py()), attrs("linalg.generic", attributes)?);
        let (op, inits) = (op.within(owner)?, self.values::<Ids>(inits)?);
        let results = self.edit(owner.py(), |editor, module| {
            let generic = editor.generic_around(module, op, &inits, attrs)?;
            Ok(Ids::from_slice(module.op(generic).results()))
        })?;
        values(owner, &results.or_raise()?)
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
        draft.attrs = attributes.map(|given| attrs(name, given)).transpose()?.unwrap_or_default();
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
            self.map_indices(id, indices, &mut mapping)?;
        }
        let id = block.within(owner)?;
        values(
            owner,
            &self
                .edit(py, |editor, module| editor.inline(module, id, &arguments, &mut mapping))?
                .or_raise()?,
        )
    }

    #[allow(clippy::needless_pass_by_value, reason = "PyO3 hands over an owned list")]
    fn inline_all<'py>(
        &self,
        steps: Vec<(Bound<'py, Op>, Bound<'py, PyTuple>, Option<Any<'py>>)>,
        elements: &Bound<'py, PyDict>,
        inits: &Any<'py>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (py, owner) = (elements.py(), self.0.bind(elements.py()));
        let (mut computed, mut mapping, mut yielded) =
            (Mapping::default(), Mapping::default(), Ids::new());
        for (step, (op, maps, indices)) in steps.iter().enumerate() {
            let id = op.get().within(owner)?;
            let (body, operands) = self.edit(py, |_, module| body_and_reads(module.op(id)))?;
            let Some(body) = body else { return bad_argument("only a linalg op can be inlined") };
            let given = if step + 1 == steps.len() { self.values(inits)? } else { Ids::new() };
            let mut arguments = Ids::new();
            for (position, &(operand, is_read)) in
                operands.iter().enumerate().rev().skip(given.len()).rev()
            {
                arguments.push(match computed.get(&operand) {
                    Some(&element) => element,
                    None if !is_read => operand,
                    None => {
                        let key = (Value::of(owner, operand), maps.get_item(position)?);
                        self.value(&elements.as_any().get_item(key)?)?
                    }
                });
            }
            arguments.extend(given);
            mapping.clear();
            if let Some(indices) = indices {
                self.map_indices(body, indices, &mut mapping)?;
            }
            op.get().within(owner)?;
            yielded = self
                .edit(py, |editor, module| {
                    let yielded = editor.inline(module, body, &arguments, &mut mapping)?;
                    computed.extend(
                        module.op(id).results().iter().copied().zip(yielded.iter().copied()),
                    );
                    Ok(yielded)
                })?
                .or_raise()?;
        }
        values(owner, &yielded)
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

    fn fold_small_constants(
        &self,
        py: Python<'_>,
        largest: usize,
    ) -> PyResult<Vec<(&'static str, usize)>> {
        self.edit(py, |editor, module| rewrite::fold_small_constants(editor, module, largest))?
            .map(Vec::from_iter)
            .or_raise()
    }

    fn convert_static<'py>(&self, attributes: &Any<'py>) -> PyResult<(usize, Vec<Any<'py>>)> {
        let (py, mut known, mut count) = (attributes.py(), FxHashMap::default(), 0);
        let mut others = Vec::new();
        while let Some(op) = self.edit(py, |editor, module| editor.pop(module))? {
            let types = self.edit(py, |_, module| rewrite::static_signature(module.op(op)))?;
            let Some(types) = types else {
                others.push(op);
                continue;
            };
            let shared = match known.entry(types) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    let made = attributes.call1((view(self.0.bind(py), op)?,))?;
                    entry.insert(attrs("linalg.generic", made.cast()?)?)
                }
            };
            let attrs = Attrs::clone(shared);
            self.edit(py, |editor, module| rewrite::convert_static(editor, module, op, attrs))?
                .or_raise()?;
            count += 1;
            py.check_signals()?;
        }
        Ok((count, views(self.0.bind(py), others)?))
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

/// The body of a linalg op, and each operand with whether the body uses its element.
fn body_and_reads(op: ir::OpRef<'_>) -> (Option<ir::BlockId>, SmallVec<[(ValueId, bool); 6]>) {
    let body = op.body().filter(|_| op.family().is_some_and(Family::is_structured));
    let arguments = body.map_or(&[][..], |body| &op.module[body].arguments);
    let is_read = arguments.iter().map(|&argument| !op.module[argument].uses().is_empty());
    (body, op.operands().iter().copied().zip(is_read).collect())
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
