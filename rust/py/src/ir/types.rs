//! `Type`, and Python numbers as elements.

use std::hash::BuildHasher;

use padfold_core::ir::{self, Container, DYNAMIC, MAX_RANK, Shaped, TypeKind};
use padfold_core::syntax;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyTuple};
use rustc_hash::FxBuildHasher;

use super::{Attribute, bad_argument};
use crate::errors::OrRaise;

#[pyclass(frozen, eq, from_py_object, module = "padfold.ir")]
#[derive(Clone, PartialEq, Eq)]
pub struct Type(pub ir::Type);

fn extents(shape: Vec<Option<i64>>) -> PyResult<Vec<i64>> {
    if shape.len() > MAX_RANK || shape.iter().flatten().any(|&extent| extent < 0) {
        return bad_argument(format!(
            "a shape has at most {MAX_RANK} extents, and none is negative"
        ));
    }
    Ok(shape.into_iter().map(|extent| extent.unwrap_or(DYNAMIC)).collect())
}

fn scalar(element: &Type) -> PyResult<ir::Type> {
    if element.0.container() == Some(Container::Tensor)
        || matches!(element.0.kind(), TypeKind::Function(..) | TypeKind::Unknown)
    {
        return bad_argument(format!("{} cannot be an element", element.0));
    }
    Ok(element.0.clone())
}

pub fn number<'py>(py: Python<'py>, ty: &ir::Type, bits: u128) -> PyResult<Bound<'py, PyAny>> {
    match ty.kind() {
        TypeKind::Float(format) => format.to_f64(bits).into_bound_py_any(py),
        _ if ty.text() == "i1" => (bits != 0).into_bound_py_any(py),
        _ if ty.is_unsigned() => bits.into_bound_py_any(py),
        _ => ty.signed(bits).into_bound_py_any(py),
    }
}

fn encode(ty: &ir::Type, number: &Bound<'_, PyAny>, out: &mut Vec<u8>) -> PyResult<()> {
    let bits = match ty.kind() {
        TypeKind::Complex(part) => {
            encode(part, &number.getattr("real")?, out)?;
            return encode(part, &number.getattr("imag")?, out);
        }
        TypeKind::Float(format) => number.extract().ok().map(|value| format.round(value)),
        _ => {
            // A float such as 0.0 will do, if it is whole.
            let whole =
                number.call_method0("__int__").ok().filter(|n| n.eq(number).unwrap_or(false));
            let whole = whole
                .and_then(|whole| Some((whole.lt(0).ok()?, whole.abs().ok()?.extract().ok()?)));
            whole.and_then(|(negative, magnitude)| ty.int_bits(negative, magnitude))
        }
    };
    let Some(bits) = bits else {
        return bad_argument(format!("{number} does not fit the type {ty}"));
    };
    ty.store(bits, out);
    Ok(())
}

impl Type {
    fn number_element(&self) -> PyResult<&ir::Type> {
        let element = self.0.element();
        if element.is_number() {
            Ok(element)
        } else {
            bad_argument(format!("{element} is not a number of up to 128 bits"))
        }
    }

    fn side<'py>(&self, py: Python<'py>, results: bool) -> PyResult<Bound<'py, PyTuple>> {
        let TypeKind::Function(inputs, outputs) = self.0.kind() else {
            return bad_argument(format!("{} is not a function type", self.0));
        };
        PyTuple::new(py, if results { outputs } else { inputs }.iter().cloned().map(Self))
    }
}

#[pymethods]
impl Type {
    #[new]
    fn new(text: &str) -> PyResult<Self> {
        syntax::parse_type(text).map(Self).or_raise()
    }

    #[staticmethod]
    #[pyo3(signature = (shape, element, encoding=None))]
    fn tensor(
        shape: Vec<Option<i64>>,
        element: &Self,
        encoding: Option<&Attribute>,
    ) -> PyResult<Self> {
        Ok(Self(ir::Type::tensor(
            extents(shape)?,
            scalar(element)?,
            encoding.map(|attr| attr.0.clone()),
        )))
    }

    #[getter]
    fn kind(&self) -> &'static str {
        match self.0.kind() {
            TypeKind::Int(..) => "int",
            TypeKind::Index => "index",
            TypeKind::Float(_) => "float",
            TypeKind::Complex(_) => "complex",
            TypeKind::Function(..) => "function",
            TypeKind::Shaped(shaped) if shaped.shape.is_some() && shaped.scalable.is_empty() => {
                ["tensor", "memref", "vector"][shaped.container as usize]
            }
            _ => "other",
        }
    }

    #[getter]
    fn is_tensor(&self) -> bool {
        self.0.tensor_shape().is_some()
    }

    #[getter]
    fn is_static(&self) -> bool {
        self.0.is_static()
    }

    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.shape().iter().map(|&extent| (extent != DYNAMIC).then_some(extent)))
    }

    #[getter]
    fn rank(&self) -> usize {
        self.0.shape().len()
    }

    #[getter]
    fn element(&self) -> Self {
        Self(self.0.element().clone())
    }

    #[getter]
    fn part(&self) -> Self {
        Self(self.0.element().part().clone())
    }

    #[getter]
    fn encoding(&self) -> Option<Attribute> {
        let tensor = self.0.as_shaped().filter(|shaped| shaped.container == Container::Tensor)?;
        tensor.extras.first().cloned().map(Attribute)
    }

    #[getter]
    fn bits(&self) -> u32 {
        self.0.bits()
    }

    #[getter]
    fn width(&self) -> usize {
        self.0.width()
    }

    #[getter]
    fn is_unsigned(&self) -> bool {
        self.0.is_unsigned()
    }

    #[getter]
    fn inputs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.side(py, false)
    }

    #[getter]
    fn results<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        self.side(py, true)
    }

    fn with_shape(&self, shape: Vec<Option<i64>>) -> PyResult<Self> {
        let Some(shaped) = self.0.as_shaped() else { return Self::tensor(shape, self, None) };
        Ok(Self(ir::Type::shaped(Shaped { shape: Some(extents(shape)?), ..shaped.clone() })))
    }

    fn encode(&self, number: &Bound<'_, PyAny>) -> PyResult<Vec<u8>> {
        let mut bytes = Vec::new();
        encode(self.number_element()?, number, &mut bytes).map(|()| bytes)
    }

    fn decode<'py>(&self, py: Python<'py>, raw: &[u8]) -> PyResult<Bound<'py, PyAny>> {
        let (element, part) = (self.number_element()?, self.0.element().part());
        if raw.len() != element.width() {
            return bad_argument(format!(
                "{element} takes {} bytes, not {}",
                element.width(),
                raw.len()
            ));
        }
        let half = |bytes| number(py, part, part.load(bytes));
        let (real, imaginary) = raw.split_at(part.width());
        if imaginary.is_empty() {
            return half(real);
        }
        Ok(PyComplex::from_doubles(py, half(real)?.extract()?, half(imaginary)?.extract()?)
            .into_any())
    }

    fn __hash__(&self) -> u64 {
        FxBuildHasher.hash_one(&self.0)
    }

    fn __repr__(&self) -> &str {
        self.0.text()
    }

    fn __getnewargs__(&self) -> (&str,) {
        (self.0.text(),)
    }
}
