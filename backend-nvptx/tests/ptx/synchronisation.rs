//! Barriers, shuffles, atomics and fences.

use ferry_backend_nvptx::OptLevel;
use ferry_middle::ir::Order::*;
use ferry_middle::ir::Scalar::*;
use ferry_middle::ir::*;

use crate::support::*;

const ORDERING: &[&str] = &["atom", "fence", "membar", "ld.acq", "ld.rel", "st.rel", "ld.vol", "st.vol"];

/// Does `operation` to the first parameter, and stores what it yields through the second.
fn atomic(ty: Scalar, operation: AtomicOp, order: Order) -> Program {
    Program::with_kernel(|code, p| {
        let is_store = matches!(operation, AtomicOp::Store(_));
        let operation = Operation::Atomic { address: p[0].clone(), operation, order };
        if is_store {
            code.effect(operation);
        } else {
            let old = code.value(ty, operation);
            code.store(&p[1], old);
        }
    })
}

fn increment(ty: Scalar) -> AtomicOp {
    AtomicOp::Modify(Modify::Add, Operand::integer(ty, 1))
}

#[test]
fn fences_carry_the_order_of_a_read_modify_write() {
    // Without qualifiers, `atom` is relaxed and holds for the whole device.
    const ADD: &str = "atom.global.add.u32";
    let cases: [(_, &[_]); 5] = [
        (Relaxed, &[ADD]),
        (Acquire, &[ADD, "fence.acq_rel.gpu"]),
        (Release, &["fence.acq_rel.gpu", ADD]),
        (AcquireRelease, &["fence.acq_rel.gpu", ADD, "fence.acq_rel.gpu"]),
        (SequentiallyConsistent, &["fence.sc.gpu", ADD, "fence.acq_rel.gpu"]),
    ];
    for (order, expected) in cases {
        atomic(I32, increment(I32), order).ptx().has_exactly(ORDERING, expected).lacks("isspacep");
    }
}

#[test]
fn a_lock_acquires_and_releases() {
    let lock = AtomicOp::CompareExchange { expected: Operand::i32(0), new: Operand::i32(1) };
    atomic(I32, lock, Acquire).ptx().has_exactly(ORDERING, &["atom.acquire.gpu.global.cas.b32"]);
    let unlock = AtomicOp::Store(Operand::i32(0));
    atomic(I32, unlock, Release).ptx().has_exactly(ORDERING, &["st.release.gpu.global.b32"]);
    let expected = ["fence.sc.gpu", "ld.acquire.gpu.global.b64"];
    atomic(F64, AtomicOp::Load, SequentiallyConsistent).ptx().has_exactly(ORDERING, &expected);
}

#[test]
fn floats_are_added_and_subtracted_without_a_loop() {
    for (ty, name) in [(F32, "f32"), (F64, "f64")] {
        for modify in [Modify::Add, Modify::Subtract] {
            let one =
                Constant::new(ty, if ty == F32 { 1f32.to_bits().into() } else { 1f64.to_bits().into() });
            let program = atomic(ty, AtomicOp::Modify(modify, Operand::Constant(one)), Relaxed);
            program.ptx().has(&format!(".add.{name}")).lacks("cas");
        }
    }
}

#[test]
fn every_atomic_assembles_and_none_waits_for_the_host() {
    use Modify::*;
    let modifications =
        [Exchange, Add, Subtract, And, Or, Xor, SignedMin, SignedMax, UnsignedMin, UnsignedMax];
    let program = Program::with_kernel(|code, p| {
        for ty in [I8, I16, I32, I64, F32, F64, Pointer] {
            let value = code.load(ty, &p[1]);
            let mut operations = vec![AtomicOp::Load, AtomicOp::Modify(Exchange, value.clone())];
            if ty.is_integer() {
                operations.extend(modifications.map(|modify| AtomicOp::Modify(modify, value.clone())));
            }
            if !ty.is_float() {
                operations.push(AtomicOp::CompareExchange { expected: Operand::zero(ty), new: value });
            }
            for operation in operations {
                let order = SequentiallyConsistent;
                let old = code.value(ty, Operation::Atomic { address: p[0].clone(), operation, order });
                code.effect(Operation::Atomic {
                    address: p[1].clone(),
                    operation: AtomicOp::Store(old),
                    order,
                });
            }
        }
    });
    for level in [OptLevel::O0, OptLevel::O3] {
        program.ptx_at(level).lacks(".sys").lacks("call");
    }
}

#[test]
fn an_atomic_on_the_stack_is_a_plain_operation() {
    let private = Program::with_kernel(|code, p| {
        let array = code.variable(Variable::bytes(Size::Fixed(1024), 4));
        code.copy(array, &p[1], Operand::size(1024), 4);
        let address = own_element(code, array);
        let operation = AtomicOp::CompareExchange { expected: Operand::i32(0), new: Operand::i32(1) };
        code.effect(Operation::Atomic { address, operation, order: Acquire });
        code.copy(&p[0], array, Operand::size(1024), 4);
    });
    private.ptx().lacks("atom").lacks("isspacep");
    let unknown = Program::with_kernel(|code, p| {
        let address = code.load(Pointer, &p[0]);
        code.effect(Operation::Atomic { address, operation: increment(I32), order: Relaxed });
    });
    unknown.ptx().has("isspacep.local").has("atom");
}

#[test]
fn a_flush_lets_the_other_lanes_run() {
    let program = Program::with_kernel(|code, _| code.effect(Operation::Fence(SequentiallyConsistent)));
    program.ptx().has_exactly(&["fence", "nanosleep"], &["fence.sc.gpu", "nanosleep.u32"]);
}

#[test]
fn barriers_and_shuffles_take_their_forms() {
    let program = Program::with_kernel(|code, p| {
        barrier(code, true);
        let value = code.load(I32, &p[0]);
        barrier(code, false);
        let higher = intrinsic(code, Intrinsic::ShuffleDown, &[Operand::i32(-1), value, Operand::i32(4)]);
        code.store(&p[1], higher);
    });
    let expected = ["bar.sync", "barrier.sync", "shfl.sync.down.b32"];
    program.ptx().has_exactly(&["bar", "shfl"], &expected).has(", 4, 31, -1;");
}

#[test]
fn a_call_that_reaches_a_barrier_is_not_copied_into_branches() {
    let mut program = Program::new();
    let meet = program.function("meet", None, &[], |code, _| {
        barrier(code, true);
        None
    });
    meet.attributes.never_inline = true;
    program.kernel(|code, p| {
        let thread = intrinsic(code, Intrinsic::ThreadIndex, &[]);
        let is_first = code.is_zero(thread);
        code.when(is_first.clone(), |code| code.store(&p[0], Operand::i32(1)));
        code.call("meet", Vec::new());
        code.when(is_first, |code| code.store(&p[1], Operand::i32(2)));
    });
    program.ptx().has_exactly(&["call"], &["call.uni"]);
}

/// Stores, runs `between`, and copies the stored value elsewhere.
fn reloading(between: impl FnOnce(&mut Code, &[Operand])) -> Ptx {
    let mut program = Program::new();
    program.function("meet", None, &[], |code, _| {
        barrier(code, true);
        None
    });
    let kernel = program.kernel(|code, p| {
        code.store(&p[0], Operand::i32(1));
        between(code, p);
        let value = code.load(I32, &p[0]);
        let element = own_element(code, &p[1]);
        code.store(element, value);
    });
    kernel.unaliased = vec![0, 1];
    program.ptx()
}

#[test]
fn a_store_is_forwarded_unless_the_threads_synchronise() {
    reloading(|code, p| code.store(&p[1], Operand::i32(5))).lacks("ld.global");
    reloading(|code, _| code.call("meet", Vec::new())).has("ld.global");
    reloading(|code, _| code.effect(Operation::Fence(SequentiallyConsistent))).has("ld.global");
}
