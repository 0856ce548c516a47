//! The C source of the functions that device code may call without defining them.

use super::DeviceUnit;

const COMMON: &str = include_str!("library.c");
const COMPLEX: &str = include_str!("complex.c");

/// What `complex.c` defines, each also with an `f` at its end.
#[rustfmt::skip]
const COMPLEX_FUNCTIONS: [&str; 22] = [
    "creal", "cimag", "conj", "cabs", "carg", "cproj", "cexp", "clog", "cpow", "csqrt", "csin", "ccos", "ctan", "csinh",
    "ccosh", "ctanh", "casin", "cacos", "catan", "casinh", "cacosh", "catanh",
];

/// It is compiled at each link, so it leaves out what few programs use, unless these do.
pub fn library_for(units: &[DeviceUnit]) -> String {
    let mut declared = units.iter().flat_map(|unit| unit.module.declarations.keys());
    let has_complex =
        declared.any(|name| COMPLEX_FUNCTIONS.contains(&name.strip_suffix('f').unwrap_or(name)));
    [COMMON, if has_complex { COMPLEX } else { "" }].concat()
}
