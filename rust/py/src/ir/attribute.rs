//! `Attribute`, and attributes to and from Python values.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use padfold_core::constants::Data;
use padfold_core::ir::{self, AffineMap, Attr, Elements, Expr, MAX_NESTING, Operator};
use padfold_core::syntax;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyInt, PyList, PyString, PyTuple, PyType};
use pyo3::{IntoPyObjectExt, intern};
use rustc_hash::FxHashMap;

use super::types::number;
use super::{Type, bad_argument};
use crate::data::PyData;
use crate::errors::OrRaise;

/// The cache of converted maps is emptied when it holds this many.
const CACHED_MAPS: usize = 1 << 14;

#[pyclass(frozen, eq, hash, module = "padfold.ir")]
#[derive(PartialEq, Eq, Hash)]
pub struct Attribute(pub Attr);

#[pymethods]
impl Attribute {
    #[new]
    fn new(text: &str) -> PyResult<Self> {
        syntax::parse_attribute(text).map(Self).or_raise()
    }

    #[staticmethod]
    #[pyo3(signature = (values, bits=64))]
    fn integers(values: Vec<i64>, bits: u8) -> PyResult<Self> {
        if bits != 64 && (bits != 32 || values.iter().any(|&value| i32::try_from(value).is_err())) {
            return bad_argument("the integers must fit in 32 or 64 bits");
        }
        Ok(Self(Attr::Ints(bits, values.into())))
    }

    #[staticmethod]
    #[pyo3(name = "_constant")]
    fn constant(r#type: &Type, data: &PyData, like: Option<&Self>) -> PyResult<Self> {
        let (ty, data) = (&r#type.0, &data.0);
        if !ty.element().is_number()
            || ty.extents().as_deref() != Some(data.shape())
            || ty.width() != data.width()
        {
            return bad_argument(format!("the data does not fit {ty}"));
        }
        if ty.as_shaped().is_none() {
            let (bytes, part) = (data.to_vec().or_raise()?, ty.part());
            let mut parts = bytes
                .chunks(part.width())
                .map(|bytes| Attr::Number(part.load(bytes), part.clone()));
            return Ok(Self(if part == ty {
                parts.next().unwrap_or(Attr::Unit)
            } else {
                Attr::Array(parts.collect())
            }));
        }
        let origin =
            like.and_then(
                |like| if let Attr::Elements(origin) = &like.0 { Some(origin) } else { None },
            );
        let same = origin.filter(|origin| {
            origin.ty == *ty && origin.data().is_some_and(|d| d.id() == data.id())
        });
        let derive =
            || Arc::new(Elements::derived(ty.clone(), data.clone(), origin.map(Arc::as_ref)));
        Ok(Self(Attr::Elements(same.cloned().unwrap_or_else(derive))))
    }

    #[getter]
    fn value<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &self.0)
    }

    #[getter]
    fn is_resource(&self) -> bool {
        self.resource_name().is_some()
    }

    #[getter]
    fn resource_name(&self) -> Option<&str> {
        if let Attr::Elements(elements) = &self.0 {
            elements.key().map(AsRef::as_ref)
        } else {
            None
        }
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}

pub fn to_python<'py>(py: Python<'py>, attr: &Attr) -> PyResult<Bound<'py, PyAny>> {
    match attr {
        Attr::Unit => true.into_bound_py_any(py),
        Attr::Number(bits, ty) => number(py, ty, *bits),
        Attr::Str(bytes) => String::from_utf8_lossy(bytes).into_bound_py_any(py),
        Attr::Symbol(name) => name.into_bound_py_any(py),
        Attr::Type(ty) => Type(ty.clone()).into_bound_py_any(py),
        Attr::Array(items) => {
            let items: Vec<_> =
                items.iter().map(|item| to_python(py, item)).collect::<PyResult<_>>()?;
            Ok(PyTuple::new(py, items)?.into_any())
        }
        Attr::Dict(entries) => {
            let dict = PyDict::new(py);
            entries
                .iter()
                .try_for_each(|(key, value)| dict.set_item(key, to_python(py, value)?))?;
            Ok(dict.into_any())
        }
        Attr::Ints(_, values) => Ok(PyTuple::new(py, values.iter())?.into_any()),
        Attr::Map(map) => map_to_python(py, map),
        Attr::Elements(elements) if let Some(constant) = to_constant(py, attr, &elements.ty)? => {
            Ok(constant)
        }
        _ => Attribute(attr.clone()).into_bound_py_any(py),
    }
}

/// The `Constant` of type `ty` that `attr` holds, if its data is at hand.
pub fn to_constant<'py>(
    py: Python<'py>,
    attr: &Attr,
    ty: &ir::Type,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let scalar = |parts: &[Attr]| {
        let mut bytes = Vec::new();
        for part in parts {
            let Attr::Number(bits, ty) = part else { return None };
            ty.store(*bits, &mut bytes);
        }
        Data::splat(&[], &bytes).ok().filter(|_| bytes.len() == ty.width() && ty.is_number())
    };
    let (data, origin) = match attr {
        Attr::Elements(elements) => (elements.data().cloned(), Some(Attribute(attr.clone()))),
        Attr::Array(parts) => (scalar(parts), None),
        _ => (scalar(std::slice::from_ref(attr)), None),
    };
    let class = CLASS.import(py, "padfold.ir.constant", "Constant")?;
    data.map(|data| class.call1((Type(ty.clone()), PyData(data), origin))).transpose()
}

fn cached_maps() -> MutexGuard<'static, FxHashMap<Arc<AffineMap>, Py<PyAny>>> {
    static MAPS: LazyLock<Mutex<FxHashMap<Arc<AffineMap>, Py<PyAny>>>> =
        LazyLock::new(Mutex::default);
    MAPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// No Python code runs while the cache is locked, so no other thread can be waiting for it.
pub fn map_to_python<'py>(py: Python<'py>, map: &Arc<AffineMap>) -> PyResult<Bound<'py, PyAny>> {
    if let Some(known) = cached_maps().get(map) {
        return Ok(known.bind(py).clone());
    }
    let results: Vec<_> =
        map.results.iter().map(|result| tree(py, result)).collect::<PyResult<_>>()?;
    let arguments = (Attribute(Attr::Map(map.clone())), map.dims, map.symbols, results);
    let converted = py.import("padfold.ir.affine")?.call_method1("from_core", arguments)?;
    let mut maps = cached_maps();
    let evicted = (maps.len() >= CACHED_MAPS).then(|| std::mem::take(&mut *maps));
    let replaced = maps.insert(map.clone(), converted.clone().unbind());
    drop(maps);
    drop((evicted, replaced));
    Ok(converted)
}

fn tree<'py>(py: Python<'py>, expr: &Expr) -> PyResult<Bound<'py, PyAny>> {
    let negated = |inner| ("mul", tree(py, inner)?, -1).into_bound_py_any(py);
    match expr {
        Expr::Constant(value) => value.into_bound_py_any(py),
        Expr::Dim(position) => ("d", position).into_bound_py_any(py),
        Expr::Symbol(position) => ("s", position).into_bound_py_any(py),
        Expr::Negate(inner) => negated(inner),
        Expr::Sum(terms) => {
            let terms = terms
                .iter()
                .map(|(minus, term)| if *minus { negated(term) } else { tree(py, term) });
            terms.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Expr::Binary(operator, left, right) => {
            let name = if *operator == Operator::Mul { "mul" } else { operator.text() };
            (name, tree(py, left)?, tree(py, right)?).into_bound_py_any(py)
        }
    }
}

pub fn from_python(value: &Bound<'_, PyAny>, depth: usize) -> PyResult<Attr> {
    if let Ok(attribute) = value.cast::<Attribute>() {
        return Ok(attribute.get().0.clone());
    }
    if depth < MAX_NESTING / 2
        && (value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>())
    {
        let items = value.try_iter()?.map(|item| from_python(&item?, depth + 1));
        return Ok(Attr::Array(items.collect::<PyResult<_>>()?));
    }
    Ok(if let Ok(ty) = value.cast::<Type>() {
        Attr::Type(ty.get().0.clone())
    } else if let Ok(flag) = value.cast::<PyBool>() {
        Attr::Number(flag.is_true().into(), ir::Type::bool())
    } else if value.is_instance_of::<PyInt>() {
        Attr::int(value.extract()?, ir::Type::i64())
    } else if let Ok(text) = value.cast::<PyString>() {
        Attr::string(text.to_str()?)
    } else if let Some(attribute) = value.getattr_opt(intern!(value.py(), "attribute"))? {
        attribute.cast::<Attribute>()?.get().0.clone()
    } else {
        return bad_argument(format!("a {} cannot be an attribute", value.get_type().name()?));
    })
}
