//! Stack storage, atomics, and what the optimiser is told.

use ferry_middle::ir::Scalar::*;
use ferry_middle::ir::*;

use crate::support::*;

/// Runs `body` with each number below `count`.
fn count_to(code: &mut Code, count: &Operand, body: impl FnOnce(&mut Code, &Operand)) {
    let counter = code.spill(Operand::i32(0));
    code.repeat(|code, after| {
        let index = code.read(counter);
        let goes_on = code.compare(Predicate::Less, &index, count);
        code.continue_if(goes_on, after);
        body(code, &index);
        let next = code.binary(BinaryOp::SignedAdd, index, Operand::i32(1));
        code.store(counter, next);
    });
}

#[test]
fn released_arrays_give_their_stack_back_but_not_what_alloca_took() {
    let mut program = Program::new();
    for (name, allocates) in [("releasing", false), ("keeping", true)] {
        program.function(name, Signature::of_scalars(None, [I64]), |code, p| {
            let bytes = code.spill(&p[0]);
            let array = code.variable(Variable::bytes(Size::Dynamic(bytes), 64));
            let alias = code.variable(Variable { is_alias: true, ..Variable::of(I8) });
            count_to(code, &Operand::i32(3), |code, _| {
                code.effect(Operation::Allocate(array));
                code.effect(Operation::Bind(alias, array.into()));
                if allocates {
                    let block = code.value(Pointer, Operation::Intrinsic(Intrinsic::Alloca, p.into()));
                    code.effect(Operation::Bind(alias, block));
                }
                code.call("see", vec![array.into(), alias.into()]);
                code.effect(Operation::Release(array));
            });
            None
        });
    }
    let c = r#"void releasing(long), keeping(long); char *last;
        void see(char *array, char *block) { putchar((long)array % 64 ? '?' : block == last ? '=' : '+'); last = block; }
        int main() { releasing(100); last = 0; keeping(100); }"#;
    program.assert_prints(c, "+==+++");
}

#[test]
fn atomics_of_every_width_lose_no_update() {
    let mut program = Program::new();
    let types = [I16, I128, F32, F64, F80, F128];
    program.function("count", Signature::of_scalars(None, [Pointer]), |code, p| {
        count_to(code, &Operand::i32(5000), |code, _| {
            for (index, ty) in (0..).zip(types) {
                let cast = if ty.is_float() { Cast::SignedToFloat } else { Cast::SignExtend };
                let address = code.field(&p[0], 16 * index);
                for (modify, amount) in [(Modify::Add, 3), (Modify::Subtract, 2)] {
                    let operation =
                        AtomicOp::Modify(modify, code.cast(cast, Operand::integer(I8, amount), ty));
                    code.effect(Operation::Atomic {
                        address: address.clone(),
                        operation,
                        order: Order::Relaxed,
                    });
                }
            }
        });
        None
    });
    let c = r#"#include <pthread.h>
        struct { short a; __int128 b; float c; _Alignas(16) double d; long double e; _Float128 f; } s;
        void *count(void *);
        int main() {
          pthread_t other; pthread_create(&other, 0, count, &s); count(&s); pthread_join(other, 0);
          printf("%d %d %g %g %Lg %g", s.a, (int)s.b, s.c, s.d, s.e, (double)s.f);
        }"#;
    program.assert_prints(c, "10000 10000 10000 10000 10000 10000");
}

#[test]
fn extended_floats_keep_their_bits() {
    const ONE_AND_A_HALF: u128 = 0x3fff_c000_0000_0000_0000;
    let mut program = Program::new();
    program.function("scaled", Signature::of_scalars(Some(F80), [F128]), |code, p| {
        let narrowed = code.cast(Cast::FloatResize, &p[0], F80);
        Some(code.binary(BinaryOp::Multiply, narrowed, Operand::Constant(Constant::new(F80, ONE_AND_A_HALF))))
    });
    program
        .assert_prints(r#"long double scaled(_Float128); int main() { printf("%Lg", scaled(3)); }"#, "4.5");
}

/// Whether an `int` is loaded again after a store of `other` through another pointer.
fn reloads_after(other: Scalar, is_typed: bool) -> bool {
    let mut program = Program::new();
    program.function("f", Signature::of_scalars(Some(I32), [Pointer; 2]), |code, p| {
        let access = Access { is_typed: true, ..Access::plain(I32) };
        code.effect(Operation::Store { address: p[0].clone(), value: Operand::i32(1), access });
        let (value, other) = (Operand::zero(other), Access { is_typed, ..Access::plain(other) });
        code.effect(Operation::Store { address: p[1].clone(), value, access: other });
        Some(code.value(I32, Operation::Load { address: p[0].clone(), access }))
    });
    program.llvm().contains("load i32")
}

#[test]
fn only_typed_accesses_of_different_types_are_kept_apart() {
    assert!(!reloads_after(F32, true));
    assert!(reloads_after(F32, false));
    assert!(reloads_after(I32, true));
    assert!(reloads_after(I8, true));
}

#[test]
fn loops_are_vectorised_although_offsets_may_leave_their_object() {
    let mut program = Program::new();
    program.function("twice", Signature::of_scalars(None, [Pointer, Pointer, I32]), |code, p| {
        count_to(code, &p[2], |code, index| {
            let index = code.resize(index, I64, true);
            let (to, from) = (code.offset(&p[0], &index, 4), code.offset(&p[1], &index, 4));
            let value = code.load(F32, from);
            let value = code.binary(BinaryOp::Add, &value, &value);
            code.store(to, value);
        });
        None
    });
    let llvm = program.llvm();
    assert!(llvm.contains("fadd <4 x float>") && !llvm.contains("inbounds"), "{llvm}");
}
