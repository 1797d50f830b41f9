//! The `padfold._core` extension: conversions and errors around `padfold-core`.

use pyo3::prelude::*;

mod compare;
mod data;
mod errors;
mod ir;

#[pymodule(module = "padfold")]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::compare::compare;
    #[pymodule_export]
    use crate::data::data;
    #[pymodule_export]
    use crate::ir::{Attribute, Block, Editor, Module, Op, Type, Value};
    #[pymodule_export]
    use crate::ir::{
        load, load_parts, op_attributes, op_names, op_refusal, parse, print_parts, register_view,
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
        // A submodule of an extension is importable only once it is listed here.
        let modules = module.py().import("sys")?.getattr("modules")?;
        modules.set_item("padfold._core.compare", module.getattr("compare")?)?;
        modules.set_item("padfold._core.data", module.getattr("data")?)
    }
}
