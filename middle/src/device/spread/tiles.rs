//! Numbers a launch's threads so that each team covers a tile of a nest, and not a piece of one row.
//!
//! ```c
//! for (int i = 0; i < n; i++)
//!   for (int j = 0; j < n; j++) c[i * n + j] = dot(&a[i * n], &b[j], n);
//! ```
//!
//! Neighbouring rows read the same `b[j]`, and a stencil's rows read each other's elements. They share those loads only if
//! they run on one multiprocessor. So the teams form *bands* of as many teams as a row has warps, the *pitch*. A band's
//! teams take its warps in turn, which puts each team's warps in successive rows. Any pitch gives the same results.

use ferry_abi::nest::Supply;

use super::edit::CodeBuilder;
use crate::expand::iterations::unsigned_min;
use crate::ir::*;

pub(super) struct Tiles {
    pitch: VariableId,
    reciprocal: VariableId,
    warp_size: u32,
}

impl Tiles {
    pub fn new(builder: &mut CodeBuilder, supplied: &mut Vec<(VariableId, Supply)>, warp_size: u32) -> Self {
        let [pitch, reciprocal] = [Scalar::I32, Scalar::I64].map(|ty| builder.variable(Variable::of(ty)));
        supplied.extend([(pitch, Supply::Pitch), (reciprocal, Supply::PitchReciprocal)]);
        Self { pitch, reciprocal, warp_size }
    }

    /// This thread's number among those of the launch.
    pub fn worker(&self, builder: &mut CodeBuilder) -> Operand {
        use Intrinsic::{TeamCount, TeamIndex, ThreadCount, ThreadIndex};
        let [team, teams, thread, threads] =
            [TeamIndex, TeamCount, ThreadIndex, ThreadCount].map(|it| builder.query(it));
        let [pitch, reciprocal] = [self.pitch, self.reciprocal].map(|it| builder.read(it));
        let wide_team = builder.resize(&team, Scalar::I64, false);
        let scaled = builder.binary(BinaryOp::Multiply, wide_team, reciprocal);
        let band = builder.binary(BinaryOp::UnsignedDivide, scaled, Operand::i64(1 << 32));
        let band = builder.resize(band, Scalar::I32, false);
        let first_team = builder.binary(BinaryOp::Multiply, band, &pitch);
        let [place, left] = [team, teams].map(|it| builder.binary(BinaryOp::Subtract, it, &first_team));
        // The last band may have fewer teams.
        let pitch = unsigned_min(builder, pitch, left);

        let warp_size = Operand::i32(self.warp_size as i32);
        let [warp, lane] = [BinaryOp::UnsignedDivide, BinaryOp::UnsignedRemainder]
            .map(|operation| builder.binary(operation, &thread, &warp_size));
        let mut multiply_add = |left, right, more| {
            let product = builder.binary(BinaryOp::Multiply, left, right);
            builder.binary(BinaryOp::Add, product, more)
        };
        let warp_in_band = multiply_add(warp, pitch, place);
        let thread_in_band = multiply_add(warp_in_band, warp_size, lane);
        multiply_add(first_team, threads, thread_in_band)
    }
}
