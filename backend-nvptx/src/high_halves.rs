//! Keeps `ptxas` from a mistake that it makes with the high half of an integer.
//!
//! ```c
//! unsigned quotient = (unsigned long)x * reciprocal >> 32, multiple = quotient * n;
//! ```
//!
//! LLVM takes the half with `mov.b64 {_, %r}, %rd`. If the product's other factor and `n` are both invariant in a loop,
//! `ptxas` 13.0 regroups the three as if the `mov` took the low half. It understands a shift.

use rustc_hash::FxHashSet;

pub fn respell_high_halves(ptx: &str) -> String {
    ptx.split_inclusive("\n}\n").map(respell_in_function).collect()
}

fn respell_in_function(function: &str) -> String {
    let computed: FxHashSet<&str> = function.lines().filter_map(integer_result).collect();
    let respell = |line: &str| match high_half(line).filter(|(.., whole)| computed.contains(whole)) {
        Some((bits, half, whole)) => {
            let shift = bits / 2;
            format!(
                "\t{{ .reg .b{bits} %high; shr.u{bits} %high, {whole}, {shift}; cvt.u{shift}.u{bits} {half}, %high; }}\n"
            )
        }
        None => line.to_owned(),
    };
    function.split_inclusive('\n').map(respell).collect()
}

/// The register that an instruction sets, unless it loads that or computes it as a floating-point number.
fn integer_result(line: &str) -> Option<&str> {
    let mut words = line.split_whitespace().skip_while(|word| word.starts_with('@'));
    let (opcode, result) = (words.next()?, words.next()?);
    let is_float =
        opcode.split('.').find(|it| it.ends_with(['2', '4', '6'])).is_some_and(|it| it.starts_with('f'));
    (!is_float && !opcode.starts_with("ld.")).then(|| result.trim_end_matches(','))
}

/// The bits of the whole, the half's register and the whole's.
fn high_half(line: &str) -> Option<(u32, &str, &str)> {
    let (bits, operands) = line.trim().strip_prefix("mov.b")?.split_once(char::is_whitespace)?;
    let (half, whole) = operands.trim().strip_prefix("{_, ")?.strip_suffix(';')?.split_once("}, ")?;
    Some((bits.parse().ok()?, half, whole))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_computed_integer_is_shifted() {
        let taking = |first| format!("\t{first} %rd1, %rd2;\n\tmov.b64 \t{{_, %r1}}, %rd1;\n}}\n");
        let [product, rounded, float, load] =
            ["mul.lo.s64", "cvt.rzi.s64.f64", "add.rn.f64", "ld.global.b64"].map(taking);
        for computed in [&product, &rounded] {
            assert!(
                respell_high_halves(computed).contains("shr.u64 %high, %rd1, 32; cvt.u32.u64 %r1, %high;")
            );
        }
        assert!(
            respell_high_halves(&[product, float.clone(), load.clone()].concat()).ends_with(&(float + &load))
        );
    }
}
