//! What semantic analysis knows of the C library: which header declares a name, and the types of the functions
//! that `__builtin_` may stand for without one.

use super::scope::Symbol;
use super::{Checked, Sema};
use crate::ast::*;
use crate::syntax::Identifier;

/// Each signature is the result and then the parameters, a letter each as in `type_of_letter`.
#[rustfmt::skip]
const FUNCTIONS: &[(&str, &str, &[&str])] = &[
    ("string.h", "ppPz", &["memcpy", "memmove"]),
    ("string.h", "ppiz", &["memset"]),
    ("string.h", "iPPz", &["memcmp"]),
    ("string.h", "pPiz", &["memchr"]),
    ("string.h", "zS", &["strlen"]),
    ("string.h", "zSS", &["strspn", "strcspn"]),
    ("string.h", "iSS", &["strcmp"]),
    ("string.h", "iSSz", &["strncmp"]),
    ("string.h", "ssS", &["strcpy", "strcat"]),
    ("string.h", "ssSz", &["strncpy", "strncat"]),
    ("string.h", "sSi", &["strchr", "strrchr"]),
    ("string.h", "sSS", &["strstr", "strpbrk"]),
    ("stdlib.h", "pz", &["malloc"]),
    ("stdlib.h", "pzz", &["calloc", "aligned_alloc"]),
    ("stdlib.h", "ppz", &["realloc"]),
    ("stdlib.h", "vp", &["free"]),
    ("stdlib.h", "v", &["abort"]),
    ("stdlib.h", "vi", &["exit"]),
    ("stdlib.h", "ii", &["abs"]),
    ("stdlib.h", "ll", &["labs"]),
    ("stdlib.h", "LL", &["llabs"]),
    ("strings.h", "ii", &["ffs"]),
    ("stdio.h", "iS.", &["printf"]),
    ("stdio.h", "isS.", &["sprintf"]),
    ("stdio.h", "iszS.", &["snprintf"]),
    ("stdio.h", "iS", &["puts"]),
    ("stdio.h", "ii", &["putchar"]),
    ("omp.h", "i", &["omp_get_default_device", "omp_get_num_devices"]),
    ("omp.h", "vi", &["omp_set_default_device"]),
    ("omp.h", "pPi", &["omp_get_mapped_ptr"]),
    ("omp.h", "vSz", &["GOMP_warning", "GOMP_error"]),
    ("math.h", "ff", &[
        "sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "asin",
        "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "tgamma", "lgamma",
        "floor", "ceil", "trunc", "round", "rint", "nearbyint", "fabs", "logb",
    ]),
    ("math.h", "fff", &["pow", "atan2", "hypot", "fmod", "remainder", "fmin", "fmax", "fdim", "copysign", "nextafter"]),
    ("math.h", "ffff", &["fma"]),
    ("math.h", "ffi", &["ldexp", "scalbn"]),
    ("math.h", "lf", &["lround", "lrint"]),
    ("math.h", "Lf", &["llround", "llrint"]),
    ("math.h", "if", &["ilogb"]),
    ("math.h", "ffI", &["frexp"]),
    ("math.h", "ffF", &["modf"]),
    ("math.h", "fS", &["nan"]),
    ("complex.h", "fc", &["creal", "cimag", "cabs", "carg"]),
    ("complex.h", "cc", &[
        "conj", "cproj", "cexp", "clog", "csqrt", "csin", "ccos", "ctan", "csinh", "ccosh", "ctanh", "casin", "cacos",
        "catan", "casinh", "cacosh", "catanh",
    ]),
    ("complex.h", "ccc", &["cpow"]),
];

#[rustfmt::skip]
const OTHER_NAMES: &[(&str, &[&str])] = &[
    ("stdio.h", &["FILE", "stdin", "stdout", "stderr", "fprintf", "scanf", "sscanf", "fopen", "fclose", "fflush", "EOF"]),
    ("stdlib.h", &["atoi", "atol", "atof", "strtol", "strtod", "rand", "srand", "qsort", "getenv", "RAND_MAX", "EXIT_SUCCESS", "EXIT_FAILURE"]),
    ("stddef.h", &["NULL", "size_t", "ptrdiff_t", "offsetof"]),
    ("stdint.h", &["int8_t", "int16_t", "int32_t", "int64_t", "uint8_t", "uint16_t", "uint32_t", "uint64_t", "intptr_t", "uintptr_t"]),
    ("stdatomic.h", &["atomic_int", "atomic_load", "atomic_store", "atomic_fetch_add"]),
    ("stdbool.h", &["bool", "true", "false"]),
    ("math.h", &["M_PI", "INFINITY", "NAN", "isnan", "isinf"]),
    ("limits.h", &["INT_MAX", "INT_MIN", "UINT_MAX", "LONG_MAX"]),
    ("float.h", &["FLT_MAX", "FLT_EPSILON", "DBL_MAX", "DBL_EPSILON"]),
    ("assert.h", &["assert"]),
    ("time.h", &["clock_gettime", "time_t", "clock_t"]),
    ("omp.h", &["omp_get_thread_num", "omp_get_num_threads", "omp_get_max_threads", "omp_set_num_threads",
        "omp_get_team_num", "omp_get_num_teams", "omp_is_initial_device", "omp_get_wtime",
        "omp_lock_t", "omp_allocator_handle_t"]),
];

/// Prefixes of the names in OpenMP 6.0 that ferry's `omp.h` may lack.
#[rustfmt::skip]
const LATER_OPENMP: &[&str] = &[
    "atk_", "atv_", "memspace_", "mempartition", "target_memset_async", "get_uid_from_device", "get_device_from_uid",
    "get_device_num_teams", "set_device_num_teams", "get_device_teams_thread_limit", "set_device_teams_thread_limit",
    "get_max_progress_width", "get_device_allocator", "get_device_memspace", "get_devices_", "get_device_and_host_",
    "get_memspace_", "get_submemspace", "init_mempartition", "destroy_mempartition", "pause_stop_tool",
];

pub fn is_missing_from_omp_h(name: &str) -> bool {
    let is_later = |rest: &str| LATER_OPENMP.iter().any(|start| rest.starts_with(start));
    name.strip_prefix("omp_").is_some_and(is_later) && header_of(name).is_none()
}

/// A library function's header and signature, and the format that its suffix asks for.
fn find_function(name: &str) -> Option<(&'static str, &'static str, Float)> {
    FUNCTIONS.iter().find_map(|(header, signature, stems)| {
        let format = stems.iter().find_map(|stem| match name.strip_prefix(stem)? {
            "" => Some(Float::Double),
            "f" if signature.contains(['f', 'c']) => Some(Float::Float),
            "l" if signature.contains(['f', 'c']) => Some(Float::LongDouble),
            _ => None,
        })?;
        Some((*header, *signature, format))
    })
}

pub fn header_of(name: &str) -> Option<&'static str> {
    let other = OTHER_NAMES.iter().find(|(_, names)| names.contains(&name));
    find_function(name).map(|(header, ..)| header).or(other.map(|(header, _)| *header))
}

fn type_of_letter(letter: char, format: Float) -> Type {
    match letter {
        'i' => Type::INT,
        'l' => Type::LONG,
        'L' => Integer::LongLong.into(),
        'z' => Type::SIZE,
        'f' => format.into(),
        'c' => TypeKind::Complex(format).into(),
        'I' => Type::INT.pointer_to(),
        'F' => Type::from(format).pointer_to(),
        'p' => Type::VOID.pointer_to(),
        'P' => Type::VOID.qualified(Qualifiers::CONST).pointer_to(),
        's' => Type::CHAR.pointer_to(),
        'S' => Type::CHAR.qualified(Qualifiers::CONST).pointer_to(),
        _ => Type::VOID,
    }
}

impl Sema<'_> {
    /// The function that `__builtin_memcpy` or the like stands for.
    pub(super) fn library_builtin(&mut self, builtin: &Identifier) -> Checked<FunctionId> {
        let name = builtin.name.strip_prefix("__builtin_").unwrap_or(&builtin.name);
        if let Some(&Symbol::Function(id)) = self.linked.get(name) {
            return Ok(id);
        }
        let Some((_, signature, format)) = find_function(name) else {
            return self.refuse(builtin.span, format!("the builtin `{}`", builtin.name));
        };
        let mut types = signature.trim_end_matches('.').chars().map(|letter| type_of_letter(letter, format));
        let result = types.next().unwrap_or(Type::VOID);
        let ty = self.function_type(result, Some(types.collect()), signature.ends_with('.'), builtin.span)?;
        Ok(self.new_function(&Identifier { name: name.into(), span: builtin.span }, ty, Linkage::External))
    }
}
