//! What the flags of `cc` change.

use ferry_backend_llvm::FloatRules;
use ferry_middle::ir::Scalar::*;
use ferry_middle::ir::*;

use crate::support::*;

/// `f(x, y)` is `(x * y + x) / 3`.
fn arithmetic() -> Program {
    let mut program = Program::new();
    program.function("f", Signature::of_scalars(Some(F64), [F64; 2]), |code, p| {
        let product = code.binary(BinaryOp::Multiply, &p[0], &p[1]);
        let sum = code.binary(BinaryOp::Add, product, &p[0]);
        Some(code.binary(
            BinaryOp::FloatDivide,
            sum,
            Operand::Constant(Constant::new(F64, 3f64.to_bits().into())),
        ))
    });
    program
}

#[test]
fn the_processor_and_the_float_rules_choose_the_instructions() {
    use FloatRules::*;
    let mut program = arithmetic();
    let cases = [
        ("x86-64", Contract, (false, true)),
        ("haswell", Exact, (false, true)),
        ("haswell", Contract, (true, true)),
        ("x86-64", Fast, (false, false)),
    ];
    for (processor, floats, fuses_and_divides) in cases {
        (program.options.processor, program.options.floats) = (processor.parse().unwrap(), floats);
        let assembly = program.assembly();
        assert_eq!(
            (assembly.contains("vfmadd"), assembly.contains("divsd")),
            fuses_and_divides,
            "{assembly}"
        );
    }
}

#[test]
fn lines_and_extra_assembly_reach_the_output() {
    let mut program = arithmetic();
    assert!(!program.assembly().contains(".loc"));
    program.options.has_lines = true;
    program.options.assembly = ".pushsection .rodata\n.globl extra\nextra: .long 7\n.popsection".into();
    let assembly = program.assembly();
    assert!(
        [".loc", ".debug_line", "main.c", "extra:"].iter().all(|text| assembly.contains(text)),
        "{assembly}"
    );
    let c = r#"extern int extra; double f(double, double); int main() { printf("%d %g", extra, f(2, 5)); }"#;
    program.assert_prints(c, "7 4");
}
