//! Code that one thread at a time may run: `critical`, and what has no atomic instruction.
//!
//! The lanes of a warp that arrive together take the lock once. The first acquires it, each runs the code in its turn, and
//! the last releases it. So no lane spins for one of its own group, and a lock has a thirty-second of the contenders.

use super::Specialiser;
use crate::expand::emit::Emit;
use crate::ir::*;

impl<'a> Specialiser<'a, '_> {
    pub(super) fn critical(&mut self, exclusion: &Exclusion, body: &'a Graph<Construct>) {
        match exclusion {
            Exclusion::Atomic | Exclusion::Teams => self.under_device_lock(|this| this.splice(body)),
            Exclusion::Named(_) if self.context.level == 0 => self.splice(body),
            Exclusion::Named(name) => {
                let lock = self.job.team_word(&format!("critical.{name}"), true);
                self.in_turns(lock, |this| this.splice(body));
            }
        }
    }

    pub(super) fn under_device_lock(&mut self, inside: impl FnOnce(&mut Self)) {
        let lock = self.on_device(Operand::Global("__ferry_device_lock".into()));
        if self.context.level > 0 {
            return self.in_turns(lock, inside);
        }
        self.call_function("omp_set_lock", vec![lock.clone()]);
        inside(self);
        self.call_function("omp_unset_lock", vec![lock]);
    }

    fn in_turns(&mut self, lock: Operand, inside: impl FnOnce(&mut Self)) {
        let (ty, warp_size) = (self.job.code.hardware.lane_mask(), self.job.code.hardware.warp_size);
        let (builder, one) = (self.builder(), Operand::integer(ty, 1));
        let group = builder.value(ty, Operation::Intrinsic(Intrinsic::ActiveLanes, Vec::new()));
        let thread = builder.query(Intrinsic::ThreadIndex);
        let lane = builder.binary(BinaryOp::UnsignedRemainder, thread, Operand::i32(warp_size as i32));
        let lane = builder.resize(lane, ty, false);
        let own = builder.binary(BinaryOp::ShiftLeft, &one, lane);
        let below = builder.binary(BinaryOp::Subtract, own, &one);
        let earlier = builder.binary(BinaryOp::And, &group, below);
        let [place, size] = [earlier, group.clone()]
            .map(|lanes| builder.value(ty, Operation::Unary(UnaryOp::CountOnes, lanes)));
        let (last, is_first) = (builder.binary(BinaryOp::Subtract, size, &one), builder.is_zero(&place));
        self.only_if(is_first, |this| this.call_function("omp_set_lock", vec![lock.clone()]));

        let builder = self.builder();
        let (turn, head, done) = (builder.spill(Operand::zero(ty)), builder.new_block(), builder.new_block());
        builder.fall_into(head);
        let now = builder.read(turn);
        let is_own = builder.compare(Predicate::Equal, &now, &place);
        self.only_if(is_own, inside);
        let builder = self.builder();
        let has_more = builder.compare(Predicate::NotEqual, &now, &last);
        builder.continue_if(has_more, done);
        builder.effect(Operation::Intrinsic(Intrinsic::WarpBarrier, vec![group]));
        let next = builder.binary(BinaryOp::Add, now, one);
        builder.store(turn, next);
        builder.terminate(Terminator::Jump(head), done);

        let is_last = builder.compare(Predicate::Equal, place, last);
        self.only_if(is_last, |this| this.call_function("omp_unset_lock", vec![lock]));
    }
}
