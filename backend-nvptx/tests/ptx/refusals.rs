//! What the device cannot do is named, at its place.

use std::sync::Arc;

use ferry_middle::ir::Scalar::*;
use ferry_middle::ir::*;

use crate::support::*;

#[track_caller]
fn assert_refused(program: &Program, at: u32, words: &str) {
    let refusal = program.refusal();
    assert!(refusal.message.contains(words), "{refusal:?}");
    assert_eq!(refusal.span, line(at));
}

fn on_line_five(fill: impl FnOnce(&mut Code, &[Operand])) -> Program {
    Program::with_kernel(|code, p| {
        code.span = line(5);
        fill(code, p);
    })
}

#[test]
fn wide_types() {
    assert_refused(&on_line_five(|code, p| drop(code.load(F80, &p[0]))), 5, "`long double`");
    assert_refused(&on_line_five(|code, p| code.store(&p[0], Operand::zero(F128))), 5, "`_Float128`");
    let program = on_line_five(|code, p| {
        let operation = AtomicOp::Store(Operand::zero(I128));
        code.effect(Operation::Atomic { address: p[0].clone(), operation, order: Order::Relaxed });
    });
    assert_refused(&program, 5, "atomic operations on 16 bytes");
    let program = on_line_five(|code, _| drop(code.cast(Cast::SignedToFloat, Operand::zero(I128), F64)));
    assert_refused(&program, 5, "between `__int128` and floating types");
}

#[test]
fn variable_arguments() {
    let mut program = Program::new();
    Arc::make_mut(&mut program.function("sum", None, &[I32], |_, _| None).signature).named_parameters =
        Some(1);
    assert_refused(&program, 1, "variadic functions");
    let printing = |count| {
        on_line_five(|code, p| {
            code.call("printf", [vec![p[0].clone()], vec![Operand::i32(0); count]].concat())
        })
    };
    printing(32).ptx().has("vprintf");
    assert_refused(&printing(33), 5, "more than 32 arguments");
}

#[test]
fn calls_that_lead_nowhere_or_disagree() {
    assert_refused(&on_line_five(|code, _| code.call("fopen", Vec::new())), 5, "`fopen` has no definition");
    assert_refused(&on_line_five(|code, _| code.call("sin", vec![Operand::i32(1)])), 5, "types that `sin`");
    let mut program = on_line_five(|code, _| code.call("own", vec![Operand::i32(1)]));
    program.function("own", None, &[F64], |_, _| None);
    assert_refused(&program, 5, "types that `own`");
}

#[test]
fn globals_that_ptx_cannot_hold() {
    let mut program = on_line_five(|code, p| code.store(&p[0], Operand::Global("node".into())));
    program.global("node", 8).contents = None;
    assert_refused(&program, 5, "`node` has no definition");
    program.global("node", 8).instances = Instances::PerHostThread;
    assert_refused(&program, 5, "thread-local variable `node`");
    let value = PieceValue::Address { symbol: "node".into(), addend: 0 };
    program.global("node", 8).contents = Some(vec![Piece { offset: 0, value }]);
    assert_refused(&program, 2, "leads back to its own variable");
}
