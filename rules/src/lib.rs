//! The choices that change what a function's code means, or how it is protected.
//!
//! The command line sets them for a unit. `#pragma GCC optimize` and the `optimize` attribute spell them in
//! the same way for one function, and the `STDC` pragmas set those that concern floating point.

mod format;

pub use format::Format;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    pub format: Format,
    /// The visibility of definitions that have no attribute or pragma for it.
    pub visibility: Visibility,
    pub overflow: Overflow,
    /// An object may be reached through an lvalue of any type, despite C11 6.5p7.
    pub types_alias: bool,
    /// Using a pointer does not show that it is not null.
    pub null_is_valid: bool,
    /// A function with the name of one of the C library's may do something else.
    pub forbids_builtins: bool,
    pub forbids_optimising: bool,
    /// No product and sum are rounded as one (C11 6.5p8).
    pub forbids_contraction: bool,
    pub forbids_fast_math: bool,
    /// Complex `*` and `/` need not guard against overflow, infinities and NaNs (C11 7.3.4).
    pub has_limited_range: bool,
    /// For each [`EnvironmentUse`], whether it holds.
    environment_uses: [bool; 4],
    pub fresh_variables: FreshVariables,
    pub stack_protector: StackProtector,
    /// A large frame touches each of its pages in turn, so that it cannot jump over the stack's guard.
    pub probes_stack: bool,
    pub keeps_frame_pointer: bool,
    /// The level of `_FORTIFY_SOURCE`.
    pub fortification: u8,
    /// Host code reports undefined behaviour, and ends the program then if it `stops_at_undefined`.
    pub sanitizes_undefined: bool,
    pub stops_at_undefined: bool,
    /// Kernels use the host's memory in place, as after `requires unified_shared_memory`.
    pub shares_memory: bool,
    pub offloading: Offloading,
    pub char_is_unsigned: bool,
    /// Several units may define one variable, if at most one of them gives it an initializer (C11 J.5.11).
    pub has_common_variables: bool,
    /// Every function is as if it had the `gnu_inline` attribute.
    pub has_gnu_inline: bool,
    pub code_model: CodeModel,
}

/// Where device constructs may run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Offloading {
    #[default]
    Possible,
    Mandatory,
    Disabled,
}

/// What may lie beyond the reach of a 32-bit offset in host code (System V ABI 3.5.1).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CodeModel {
    #[default]
    Small,
    /// Static variables.
    Medium,
    /// Functions too.
    Large,
}

/// Who can see an external symbol, beyond its own executable or shared library.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    /// Every module sees it, and another module's definition may replace it.
    #[default]
    Default,
    /// Every module sees it, and none can replace it.
    Protected,
    Hidden,
}

/// What happens when signed integer arithmetic overflows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overflow {
    #[default]
    Undefined,
    Wraps,
    Aborts,
}

/// The ways to say that code depends on the rounding mode or the exception flags. Each is turned off by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EnvironmentUse {
    Pragma,
    Rounding,
    Traps,
    SignalingNans,
}

/// What an automatic variable holds before it is given a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FreshVariables {
    #[default]
    Anything,
    Zeros,
    Pattern,
}

/// Which functions check a canary before they return.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StackProtector {
    #[default]
    None,
    /// Those with an array, or a variable whose address is taken.
    Exposed,
    All,
}

/// One change to [`Rules`]. The truth values say whether the optimiser may take the liberty that is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Overflow(Overflow, bool),
    StrictAliasing(bool),
    DeletingNullChecks(bool),
    Builtins(bool),
    Optimising(bool),
    Contraction(bool),
    FastMath(bool),
    LimitedRange(bool),
    OmittingFramePointer(bool),
    /// These say whether something is asked for, as `Overflow` does.
    Environment(EnvironmentUse, bool),
    StackProbes(bool),
    FreshVariables(FreshVariables),
    StackProtector(StackProtector),
    Fortification(u8),
}

/// Options, without `-f` or `-fno-`, that only steer the optimiser or allow what ferry does not do. `*` is any text.
const WITHOUT_MEANING: &str = "
    align-* associative-math caller-saves crossjumping cse-* cx-fortran-rules dce devirtualize* dse
    excess-precision=* expensive-optimizations exceptions finite-math-only gcse* hoist-adjacent-loads
    if-conversion* indirect-inlining inline* ipa-* isolate-erroneous-paths-* ivopts jump-tables loop-* math-errno
    modulo-sched* move-loop-invariants optimize-sibling-calls optimize-strlen partial-inlining peel-loops
    peephole* plt predictive-commoning prefetch-loop-arrays reciprocal-math rename-registers reorder-*
    rerun-cse-after-loop sched-* schedule-* signed-zeros slp-vectorize split-loops split-paths strict-enums
    thread-jumps tracer tree-* unroll-* unsafe-loop-optimizations unsafe-math-optimizations unswitch-loops
    unwind-tables asynchronous-unwind-tables vect-cost-model=* vectorize web";

/// Whether `word` is in `patterns`, where a last `*` is any text.
pub fn is_listed(word: &str, patterns: &str) -> bool {
    let matches =
        |pattern: &str| pattern.strip_suffix('*').map_or(word == pattern, |start| word.starts_with(start));
    patterns.split_whitespace().any(matches)
}

/// What one of GCC's options asks for, given without its `-f`.
pub enum Meaning {
    Rule(Rule),
    Nothing,
    Unknown,
}

impl Meaning {
    pub fn of_option(option: &str) -> Self {
        let (name, is_on) = option.strip_prefix("no-").map_or((option, true), |name| (name, false));
        let protector = |level| Rule::StackProtector(if is_on { level } else { StackProtector::None });
        Self::Rule(match (name, is_on) {
            ("wrapv", _) => Rule::Overflow(Overflow::Wraps, is_on),
            ("strict-overflow", _) => Rule::Overflow(Overflow::Wraps, !is_on),
            ("trapv", _) => Rule::Overflow(Overflow::Aborts, is_on),
            ("strict-aliasing", _) => Rule::StrictAliasing(is_on),
            ("delete-null-pointer-checks", _) => Rule::DeletingNullChecks(is_on),
            ("builtin", _) => Rule::Builtins(is_on),
            // The second keeps a loop from becoming a call of `memset`.
            (_, false) if name.starts_with("builtin-") || name == "tree-loop-distribute-patterns" => {
                Rule::Builtins(false)
            }
            ("fp-contract=off", true) => Rule::Contraction(false),
            ("fp-contract=on" | "fp-contract=fast", true) => Rule::Contraction(true),
            ("fast-math", _) => Rule::FastMath(is_on),
            // ferry takes these liberties all together or not at all.
            ("unsafe-math-optimizations" | "associative-math" | "reciprocal-math", false)
            | ("signed-zeros", true) => Rule::FastMath(false),
            ("cx-limited-range", _) => Rule::LimitedRange(is_on),
            ("rounding-math", _) => Rule::Environment(EnvironmentUse::Rounding, is_on),
            ("trapping-math", _) => Rule::Environment(EnvironmentUse::Traps, is_on),
            ("signaling-nans", _) => Rule::Environment(EnvironmentUse::SignalingNans, is_on),
            ("omit-frame-pointer", _) => Rule::OmittingFramePointer(is_on),
            ("stack-clash-protection", _) => Rule::StackProbes(is_on),
            ("stack-protector" | "stack-protector-strong", _) => protector(StackProtector::Exposed),
            ("stack-protector-all", _) => protector(StackProtector::All),
            // The `stack_protect` attribute needs no option.
            ("stack-protector-explicit", true) => Rule::StackProtector(StackProtector::None),
            ("trivial-auto-var-init=uninitialized", true) => Rule::FreshVariables(FreshVariables::Anything),
            ("trivial-auto-var-init=zero", true) => Rule::FreshVariables(FreshVariables::Zeros),
            ("trivial-auto-var-init=pattern", true) => Rule::FreshVariables(FreshVariables::Pattern),
            _ if is_listed(name, WITHOUT_MEANING) => return Self::Nothing,
            _ => return Self::Unknown,
        })
    }
}

impl Visibility {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "default" => Some(Self::Default),
            "protected" => Some(Self::Protected),
            // ELF leaves the difference to each processor's ABI, and that of x86-64 makes none.
            "hidden" | "internal" => Some(Self::Hidden),
            _ => None,
        }
    }
}

impl Rules {
    pub fn with(mut self, rule: Rule) -> Self {
        match rule {
            Rule::Overflow(overflow, true) => self.overflow = overflow,
            Rule::Overflow(overflow, false) if self.overflow == overflow => {
                self.overflow = Overflow::Undefined
            }
            Rule::Overflow(_, false) => {}
            Rule::StrictAliasing(may) => self.types_alias = !may,
            Rule::DeletingNullChecks(may) => self.null_is_valid = !may,
            Rule::Builtins(may) => self.forbids_builtins = !may,
            Rule::Optimising(may) => self.forbids_optimising = !may,
            Rule::Contraction(may) => self.forbids_contraction = !may,
            Rule::FastMath(may) => (self.forbids_fast_math, self.has_limited_range) = (!may, may),
            Rule::LimitedRange(may) => self.has_limited_range = may,
            Rule::OmittingFramePointer(may) => self.keeps_frame_pointer = !may,
            Rule::Environment(way, is_on) => self.environment_uses[way as usize] = is_on,
            Rule::StackProbes(is_on) => self.probes_stack = is_on,
            Rule::FreshVariables(contents) => self.fresh_variables = contents,
            Rule::StackProtector(level) => self.stack_protector = level,
            Rule::Fortification(level) => self.fortification = level,
        }
        self
    }

    pub fn with_all(self, rules: &[Rule]) -> Self {
        rules.iter().copied().fold(self, Self::with)
    }

    /// Whether operations must round by the current mode, and raise their exceptions, where they stand (C11 7.6.1).
    pub fn uses_environment(&self) -> bool {
        self.environment_uses.contains(&true)
    }

    /// Rules that suit two blocks of one function. Their pragmas only grant or withdraw liberties with
    /// floating point, and none has to be taken.
    pub fn suiting(self, other: Self) -> Self {
        Self {
            forbids_contraction: self.forbids_contraction || other.forbids_contraction,
            forbids_fast_math: self.forbids_fast_math || other.forbids_fast_math,
            has_limited_range: self.has_limited_range && other.has_limited_range,
            ..if self.uses_environment() { self } else { other }
        }
    }
}
