//! Results that Python reads as attributes.

/// Declares a read-only class whose `repr` shows its fields.
macro_rules! record {
    ($module:literal, $name:ident { $($field:ident: $type:ty),* $(,)? } $($methods:tt)*) => {
        #[pyo3::pyclass(frozen, get_all, module = $module)]
        #[derive(Clone)]
        pub(crate) struct $name {
            $($field: $type),*
        }

        #[pyo3::pymethods]
        impl $name {
            fn __repr__(this: &pyo3::Bound<Self>) -> pyo3::PyResult<String> {
                $crate::record::repr(this.as_any(), &[$(stringify!($field)),*])
            }

            $($methods)*
        }
    };
}

use pyo3::prelude::*;
pub(crate) use record;

pub(crate) fn repr(object: &Bound<PyAny>, fields: &[&str]) -> PyResult<String> {
    let show = |field: &&str| Ok(format!("{field}={}", object.getattr(*field)?.repr()?));
    let shown = fields.iter().map(show).collect::<PyResult<Vec<_>>>()?;
    Ok(format!("{}({})", object.get_type().name()?, shown.join(", ")))
}
