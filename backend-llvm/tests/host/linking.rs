//! Globals, linkages, and the functions that run at start and exit.

use ferry_middle::ir::Scalar::*;
use ferry_middle::ir::*;

use crate::support::*;

fn bytes(offset: u64, data: &[u8]) -> Piece {
    Piece { offset, value: PieceValue::Bytes(data.into()) }
}

#[test]
fn a_module_of_data_alone() {
    let mut program = Program::new();
    let address = |offset, symbol: &str, addend| Piece {
        offset,
        value: PieceValue::Address { symbol: symbol.into(), addend },
    };
    program.global("table", 32, Some(vec![bytes(0, &[7]), address(8, "text", 2), address(16, "puts", 0)]));
    let text = program.global("text", 8, Some(vec![bytes(0, b"a ferry")]));
    (text.linkage, text.is_constant) = (Linkage::Internal, true);
    let c = r#"extern struct { long number; char *text; int (*print)(char *); long rest; } table;
        int text = 1;
        int main() { printf("%ld %ld ", table.number, table.rest); table.print(table.text); }"#;
    program.assert_prints(c, "7 0 ferry\n");
}

#[test]
fn linkages_decide_which_definition_counts() {
    let mut program = Program::new();
    let linkages = [
        ("internal", Linkage::Internal),
        ("hidden", Linkage::External),
        ("weak", Linkage::Weak),
        ("inline_only", Linkage::InlineOnly),
    ];
    for (name, linkage) in linkages {
        program.function(name, Signature::of_scalars(Some(I32), []), |_, _| Some(Operand::i32(1))).linkage =
            linkage;
    }
    program.module.functions["hidden"].attributes.visibility = Visibility::Hidden;
    program.global("absent", 4, None).linkage = Linkage::Weak;
    program.function("ours", Signature::of_scalars(Some(I32), []), |code, _| {
        let (internal, weak) =
            (code.call_for(I32, "internal", Vec::new()), code.call_for(I32, "weak", Vec::new()));
        let sum = code.binary(BinaryOp::Add, internal, weak);
        let is_absent = code.is_zero(global("absent"));
        Some(code.select(is_absent, sum, Operand::i32(0)))
    });
    let c = r#"int internal() { return 20; } int weak() { return 20; } int inline_only() { return 20; }
        int ours(), hidden();
        int main() { printf("%d %d %d", ours(), hidden(), inline_only()); }"#;
    program.assert_prints(c, "21 1 20");
    assert!(program.llvm().contains("define hidden"));
}

#[test]
fn each_thread_has_its_own_instance() {
    let mut program = Program::new();
    program.global("count", 4, Some(vec![bytes(0, &[5])])).instances = Instances::PerHostThread;
    program.function("next", Signature::of_scalars(Some(I32), []), |code, _| {
        let count = code.load(I32, global("count"));
        let count = code.binary(BinaryOp::Add, count, Operand::i32(1));
        code.store(global("count"), &count);
        Some(count)
    });
    let c = r#"#include <pthread.h>
        extern __thread int count; int next();
        void *show(void *unused) { printf("%d ", next()); }
        int main() {
          pthread_t other; show(0); show(0); pthread_create(&other, 0, show, 0); pthread_join(other, 0);
          printf("%d", count);
        }"#;
    program.assert_prints(c, "6 7 6 7");
}

#[test]
fn constructors_run_in_order_and_destructors_in_reverse() {
    let mut program = Program::new();
    for letter in ['a', 'b', 'y', 'z'] {
        let function = program.function(&letter.to_string(), Signature::default(), |code, _| {
            code.call_for(I32, "putchar", vec![Operand::i32(letter as i32)]);
            None
        });
        function.linkage = Linkage::Internal;
        function.attributes.constructor = (letter < 'm').then_some(DEFAULT_PRIORITY);
        function.attributes.destructor = (letter > 'm').then_some(DEFAULT_PRIORITY);
    }
    program.assert_prints("int main() { putchar('m'); }", "abmzy");
}
