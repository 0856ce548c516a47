//! The macros by which GCC tells a program of its options. A header may choose a layout by them, so the files that ferry
//! compiles and those that it hands over must see the same.

use super::MacroOption;

#[derive(Clone, Copy, Debug, Default)]
pub struct Announced {
    optimises: bool,
    is_for_size: bool,
    forbids_inlining: bool,
    is_finite: bool,
    is_for_library: bool,
}

/// These promise IEC 60559's arithmetic.
const OF_EXACT_ARITHMETIC: [&str; 4] =
    ["__STDC_IEC_559__", "__STDC_IEC_559_COMPLEX__", "__STDC_IEC_60559_BFP__", "__STDC_IEC_60559_COMPLEX__"];

impl Announced {
    /// Takes note of an option that ferry has accepted.
    pub fn observe(&mut self, word: &str) {
        match word {
            "-finline" | "-fno-inline" => self.forbids_inlining = word == "-fno-inline",
            "-ffast-math" | "-ffinite-math-only" => self.is_finite = true,
            "-fno-fast-math" | "-fno-finite-math-only" => self.is_finite = false,
            "-fPIC" | "-fpic" | "-fno-PIE" | "-fno-pie" => self.is_for_library = true,
            "-fPIE" | "-fpie" => self.is_for_library = false,
            _ if word.starts_with("-O") || word == "-fast" => {
                (self.optimises, self.is_for_size) = (word != "-O0", ["-Os", "-Oz"].contains(&word));
                self.is_finite |= word == "-Ofast";
            }
            _ => {}
        }
    }

    /// The changes to the predefined macros.
    pub(super) fn macros(self) -> impl Iterator<Item = MacroOption> {
        let (mut undefined, mut defined) = (Vec::new(), Vec::<String>::new());
        defined.extend(self.optimises.then(|| "__OPTIMIZE__".into()));
        defined.extend(self.is_for_size.then(|| "__OPTIMIZE_SIZE__".into()));
        undefined.extend((self.optimises && !self.forbids_inlining).then_some("__NO_INLINE__"));
        if self.is_for_library {
            undefined.extend(["__PIE__", "__pie__"]);
        }
        if self.is_finite {
            for (name, value) in
                [("__FINITE_MATH_ONLY__", 1), ("__GCC_IEC_559", 0), ("__GCC_IEC_559_COMPLEX", 0)]
            {
                undefined.push(name);
                defined.push(format!("{name}={value}"));
            }
            undefined.extend(OF_EXACT_ARITHMETIC);
        }
        let undefined = undefined.into_iter().map(|name| MacroOption::Undefine(name.into()));
        undefined.chain(defined.into_iter().map(MacroOption::Define))
    }
}
