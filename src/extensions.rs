//! The extensions of x86-64 that `-m` options ask for, and their macros.

use std::collections::BTreeMap;

/// Each with the one that it needs. GCC and LLVM use the same names.
#[rustfmt::skip]
const EXTENSIONS: &[(&str, &str)] = &[
    ("mmx", ""), ("sse", ""), ("sse2", "sse"), ("sse3", "sse2"), ("ssse3", "sse3"), ("sse4.1", "ssse3"),
    ("sse4.2", "sse4.1"), ("sse4a", "sse3"), ("avx", "sse4.2"), ("avx2", "avx"), ("fma", "avx"), ("f16c", "avx"),
    ("fma4", "avx"), ("xop", "fma4"), ("avxvnni", "avx2"), ("avx512f", "avx2"), ("avx512bw", "avx512f"),
    ("avx512cd", "avx512f"), ("avx512dq", "avx512f"), ("avx512vl", "avx512f"), ("avx512ifma", "avx512f"),
    ("avx512vnni", "avx512f"), ("avx512vpopcntdq", "avx512f"), ("avx512vbmi", "avx512bw"),
    ("avx512vbmi2", "avx512bw"), ("avx512bitalg", "avx512bw"), ("avx512bf16", "avx512bw"),
    ("avx512fp16", "avx512bw"), ("aes", "sse2"), ("pclmul", "sse2"), ("sha", "sse2"), ("gfni", "sse2"),
    ("vaes", "avx2"), ("vpclmulqdq", "avx"), ("adx", ""), ("bmi", ""), ("bmi2", ""), ("crc32", ""), ("lzcnt", ""),
    ("movbe", ""), ("popcnt", ""), ("prfchw", ""), ("rdrnd", ""), ("rdseed", ""), ("xsave", ""),
];

/// The calling convention needs these.
const ALWAYS_THERE: [&str; 2] = ["sse", "sse2"];

/// Those that an option names or implies, each with whether it is on.
#[derive(Clone, Default)]
pub struct Extensions(pub BTreeMap<&'static str, bool>);

/// `name`, and all that it needs.
fn with_needed(name: &str) -> impl Iterator<Item = &'static str> {
    let entry = |name: &str| EXTENSIONS.iter().find(|(known, _)| *known == name);
    std::iter::successors(entry(name), move |(_, needed)| entry(needed)).map(|(name, _)| *name)
}

fn macro_of(name: &str) -> String {
    format!("__{}__", name.to_uppercase().replace('.', "_"))
}

impl Extensions {
    /// Obeys an option such as `-mavx2` or `-mno-avx`, if `word` is one.
    pub fn obey(&mut self, word: &str) -> bool {
        let (name, is_on) = match (word.strip_prefix("-mno-"), word.strip_prefix("-m")) {
            (Some("sse4"), _) => ("sse4.1", false),
            (_, Some("sse4")) => ("sse4.2", true),
            (Some(name), _) if !ALWAYS_THERE.contains(&name) => (name, false),
            (None, Some(name)) => (name, true),
            _ => return false,
        };
        if is_on {
            self.0.extend(with_needed(name).map(|name| (name, true)));
        } else {
            let needing = EXTENSIONS.iter().filter(|(other, _)| with_needed(other).any(|it| it == name));
            self.0.extend(needing.map(|(name, _)| (*name, false)));
        }
        with_needed(name).next().is_some()
    }

    /// Whether `text` has the macro of any extension.
    pub fn are_named_in(text: &str) -> bool {
        EXTENSIONS.iter().any(|(name, _)| text.contains(&macro_of(name)))
    }

    /// The macros of those that are on.
    pub fn macros(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter(|(_, is_on)| **is_on).map(|(name, _)| macro_of(name))
    }
}
