//! Turns a divided loop nest into plain loops.
//!
//! The nest's iterations are numbered in one sequence. Each division narrows a worker's [`Share`] of
//! that sequence, opening a loop if the share comes in several pieces, and [`Iterations::enter`]
//! opens the loop that runs the body. No counter overflows, whatever the trip count.

use crate::ir::*;

/// A worker's number and the number of workers, as `I32`s.
#[derive(Clone)]
pub struct Worker {
    pub index: Operand,
    pub count: Operand,
}

/// The iterations `first`, `first + step` and so on, below `end`. All three are unsigned.
struct Share {
    first: Operand,
    end: Operand,
    step: Operand,
}

/// A loop whose body is being emitted.
struct OpenLoop {
    counter: VariableId,
    end: Operand,
    step: Operand,
    head: BlockId,
    after: BlockId,
}

/// A loop over batches whose body is being emitted.
pub struct OpenBatches {
    size: Operand,
    /// Counts the iterations of one batch.
    member: VariableId,
    head: BlockId,
    /// The number of the first iteration that is in no batch.
    rest: Operand,
}

pub struct Iterations {
    dimensions: Vec<Dimension>,
    share: Share,
    /// Whether the iterations take at most half the range of their type, so that a step cannot wrap.
    is_short: bool,
    open: Vec<OpenLoop>,
    /// One for each dimension of a nest that has several.
    digits: Vec<Digit>,
}

/// A dimension's part of the counter and of its step, so that the indices advance without a division.
struct Digit {
    value: VariableId,
    step: Operand,
}

fn widen<C>(builder: &mut Builder<C>, value: impl Into<Operand>) -> Operand {
    builder.resize(value, Scalar::I64, false)
}

pub fn unsigned_min<C>(builder: &mut Builder<C>, left: Operand, right: Operand) -> Operand {
    let is_less = builder.compare(Predicate::UnsignedLess, &left, &right);
    builder.select(is_less, left, right)
}

/// The iterations of a nest whose loops have these trip counts, as an `I64`.
pub fn total_trips<C>(builder: &mut Builder<C>, trips: impl IntoIterator<Item = Operand>) -> Operand {
    trips.into_iter().fold(Operand::i64(1), |outer, trips| {
        let trips = widen(builder, trips);
        builder.binary(BinaryOp::Multiply, outer, trips)
    })
}

/// The `I64` number of an iteration, from each loop's trip count and index, outermost first.
pub fn iteration_number<C>(
    builder: &mut Builder<C>,
    loops: impl IntoIterator<Item = (Operand, Operand)>,
) -> Operand {
    loops.into_iter().fold(Operand::i64(0), |outer, (trips, index)| {
        let (trips, index) = (widen(builder, trips), widen(builder, index));
        let before = builder.binary(BinaryOp::Multiply, outer, trips);
        builder.binary(BinaryOp::Add, before, index)
    })
}

/// The trips of a loop that goes from `low` towards `high` in steps of `stride`, for as long as `predicate` holds.
pub fn count_trips<C>(
    builder: &mut Builder<C>,
    predicate: Predicate,
    [low, high]: [Operand; 2],
    stride: Operand,
) -> Operand {
    let (ty, is_strict) =
        (builder.type_of(&high), matches!(predicate, Predicate::Less | Predicate::UnsignedLess));
    let runs = builder.compare(predicate, &low, &high);
    let one = Operand::integer(ty, 1);
    let distance = builder.binary(BinaryOp::Subtract, high, low);
    let reach = builder.binary(BinaryOp::Subtract, distance, Operand::integer(ty, is_strict.into()));
    // A step of zero is an error only in a loop that runs.
    let stands_still = builder.is_zero(&stride);
    let stride = builder.select(stands_still, &one, stride);
    let later_trips = builder.binary(BinaryOp::UnsignedDivide, reach, stride);
    let trips = builder.binary(BinaryOp::Add, later_trips, one);
    builder.select(runs, trips, Operand::zero(ty))
}

impl Iterations {
    /// All of a nest's iterations, or one task's block of them. The nest's operands must belong to the function being
    /// built.
    pub fn of<C>(builder: &mut Builder<C>, nest: &Loop) -> Self {
        let mut dimensions = nest.dimensions.clone();
        nest.fastest.into_iter().for_each(|place| dimensions[place..].rotate_left(1));
        let mut end = dimensions[0].trips.clone();
        for dimension in &dimensions[1..] {
            let (outer, inner) = (widen(builder, end), widen(builder, &dimension.trips));
            end = builder.binary(BinaryOp::Multiply, outer, inner);
        }
        if end.as_constant().is_some_and(|total| total.bits <= u32::MAX.into()) {
            end = builder.resize(end, Scalar::I32, false);
        }
        let is_short = end.as_constant().map_or(nest.is_short, |total| total.bits <= 1 << 31);
        let share = Share { first: Operand::i32(0), end, step: Operand::i32(1) };
        let mut iterations = Self { dimensions, share, is_short, open: Vec::new(), digits: Vec::new() };
        if let Some([index, count]) = nest.among_tasks.clone() {
            iterations.divide(builder, Worker { index, count }, nest.grain.clone());
        }
        iterations
    }

    /// The number of the current iteration, as an `I64`.
    pub fn number<C>(&self, builder: &mut Builder<C>) -> Operand {
        let number = builder.read(self.open[self.open.len() - 1].counter);
        widen(builder, number)
    }

    /// Sets the indices to those of one iteration.
    pub fn locate<C>(&self, builder: &mut Builder<C>, number: Operand) {
        for (dimension, index) in self.dimensions.iter().zip(digits(builder, &self.dimensions, number)) {
            builder.store(dimension.index, index);
        }
    }

    /// The first iteration of the share and its end, as `I64`s.
    pub fn range<C>(&self, builder: &mut Builder<C>) -> (Operand, Operand) {
        (widen(builder, &self.share.first), widen(builder, &self.share.end))
    }

    /// A range of the iterations that was chosen at run time, as by libgomp.
    pub fn part(&self, first: Operand, end: Operand) -> Self {
        let share = Share { first, end, step: Operand::i32(1) };
        Self {
            dimensions: self.dimensions.clone(),
            share,
            is_short: self.is_short,
            open: Vec::new(),
            digits: Vec::new(),
        }
    }

    /// Deals the iterations out one by one, so that neighbouring workers get neighbours. It must be
    /// the last division.
    pub fn deal<C>(&mut self, builder: &mut Builder<C>, worker: Worker) {
        self.share.first = if self.share.first == Operand::i32(0) {
            worker.index
        } else {
            let (first, index) = (widen(builder, &self.share.first), widen(builder, worker.index));
            builder.binary(BinaryOp::Add, first, index)
        };
        self.share.step = worker.count;
    }

    /// A static schedule: chunks in turn, or one block of nearly equal size each (OpenMP 5.2, 11.5.3).
    pub fn divide<C>(&mut self, builder: &mut Builder<C>, worker: Worker, chunk: Option<Operand>) {
        let [first, end, index, count] =
            [&self.share.first, &self.share.end, &worker.index, &worker.count].map(|it| widen(builder, it));
        let total = builder.binary(BinaryOp::Subtract, &end, &first);
        let (first, length) = if let Some(chunk) = chunk {
            let chunk = unsigned_min(builder, chunk, total);
            let skipped = builder.binary(BinaryOp::Multiply, index, &chunk);
            let start = builder.binary(BinaryOp::Add, first, skipped);
            let step = builder.binary(BinaryOp::Multiply, count, &chunk);
            self.open_loop(builder, Share { first: start, end: end.clone(), step }, |_| {});
            let first = builder.read(self.open[self.open.len() - 1].counter);
            let left = builder.binary(BinaryOp::Subtract, end, &first);
            (first, unsigned_min(builder, chunk, left))
        } else {
            let each = builder.binary(BinaryOp::UnsignedDivide, &total, &count);
            let spare = builder.binary(BinaryOp::UnsignedRemainder, total, count);
            let gets_spare = builder.compare(Predicate::UnsignedLess, &index, &spare);
            let extra = builder.cast(Cast::ZeroExtend, gets_spare, Scalar::I64);
            let whole_before = builder.binary(BinaryOp::Multiply, &index, &each);
            let spare_before = unsigned_min(builder, index, spare);
            let before = builder.binary(BinaryOp::Add, whole_before, spare_before);
            (builder.binary(BinaryOp::Add, first, before), builder.binary(BinaryOp::Add, each, extra))
        };
        let end = builder.binary(BinaryOp::Add, &first, length);
        self.share = Share { first, end, step: Operand::i32(1) };
    }

    /// Opens a loop that takes `size` of a worker's iterations at a time, for as long as every worker has that
    /// many left. No test parts them, so their loads can be in flight together. The nest must have one
    /// dimension, and one division, by [`Self::deal`]. The body follows, and then [`Self::close_batches`].
    pub fn enter_batches<C>(&mut self, builder: &mut Builder<C>, size: u32) -> OpenBatches {
        let Share { first, end, step } = &self.share;
        let ty = builder.type_of(end);
        let [first, step] = [first, step].map(|it| builder.resize(it, ty, false));
        let size = Operand::integer(ty, size.into());
        let part = builder.binary(BinaryOp::UnsignedDivide, end, &size);
        let batches = builder.binary(BinaryOp::UnsignedDivide, part, &step);
        // This product overflows only if there is no whole batch, and is then unused.
        let stride = builder.binary(BinaryOp::Multiply, &step, &size);
        let rest = builder.binary(BinaryOp::Multiply, batches, &stride);
        self.open_loop(builder, Share { first, end: rest.clone(), step: stride }, |_| {});

        let (member, head) = (builder.spill(Operand::zero(ty)), builder.new_block());
        builder.fall_into(head);
        let (start, place) = (builder.read(self.open[0].counter), builder.read(member));
        let ahead = builder.binary(BinaryOp::Multiply, place, step);
        let add = if self.is_short { BinaryOp::SignedAdd } else { BinaryOp::UnsignedAdd };
        let number = builder.binary(add, start, ahead);
        let index = builder.resize(number, builder.type_of(&self.dimensions[0].trips), false);
        builder.store(self.dimensions[0].index, index);
        OpenBatches { size, member, head, rest }
    }

    /// Leaves the iterations that are in no batch as the share.
    pub fn close_batches<C>(&mut self, builder: &mut Builder<C>, batches: OpenBatches) {
        let OpenBatches { size, member, head, rest } = batches;
        let (ty, place, after) = (builder.type_of(&size), builder.read(member), builder.new_block());
        let next = builder.binary(BinaryOp::Add, place, Operand::integer(ty, 1));
        builder.store(member, &next);
        let condition = builder.compare(Predicate::UnsignedLess, next, size);
        builder.terminate(Terminator::Branch { condition, then: head, otherwise: after }, after);
        self.close_loops(builder);

        let mut first = builder.resize(&self.share.first, ty, false);
        if !self.is_short {
            let left = builder.binary(BinaryOp::Subtract, &self.share.end, &rest);
            first = unsigned_min(builder, first, left);
        }
        self.share.first = builder.binary(BinaryOp::UnsignedAdd, rest, first);
    }

    /// Opens the loop over the share. The body follows, and then [`Self::close`].
    pub fn enter<C>(&mut self, builder: &mut Builder<C>) {
        let Share { first, end, step } = &self.share;
        let is_wide = [first, end].into_iter().any(|bound| builder.type_of(bound) == Scalar::I64);
        let ty = if is_wide { Scalar::I64 } else { Scalar::I32 };
        let (narrow_first, narrow_step) = (first.clone(), step.clone());
        let [first, end, step] = [first, end, step].map(|it| builder.resize(it, ty, false));
        let (dimensions, mut parts) = (self.dimensions.clone(), Vec::new());
        self.open_loop(builder, Share { first, end, step }, |builder| {
            if dimensions.len() > 1 {
                let [values, steps] = [narrow_first, narrow_step].map(|it| digits(builder, &dimensions, it));
                let part = |(value, step)| Digit { value: builder.spill(value), step };
                parts = values.into_iter().zip(steps).map(part).collect();
            }
        });
        self.digits = parts;
        for (dimension, digit) in self.dimensions.iter().zip(&self.digits) {
            let index = builder.read(digit.value);
            builder.store(dimension.index, index);
        }
        if let [only] = &self.dimensions[..] {
            let number = builder.read(self.open[self.open.len() - 1].counter);
            let index = builder.resize(number, builder.type_of(&only.trips), false);
            builder.store(only.index, index);
        }
    }

    fn open_loop<C>(
        &mut self,
        builder: &mut Builder<C>,
        share: Share,
        prepare: impl FnOnce(&mut Builder<C>),
    ) {
        let Share { first, end, step } = share;
        let (head, after) = (builder.new_block(), builder.new_block());
        let has_work = builder.compare(Predicate::UnsignedLess, &first, &end);
        builder.continue_if(has_work, after);
        prepare(builder);
        let counter = builder.spill(first);
        builder.fall_into(head);
        self.open.push(OpenLoop { counter, end, step, head, after });
    }

    pub fn close<C>(mut self, builder: &mut Builder<C>) {
        self.advance_indices(builder);
        self.close_loops(builder);
    }

    fn close_loops<C>(&mut self, builder: &mut Builder<C>) {
        while let Some(OpenLoop { counter, end, step, head, after }) = self.open.pop() {
            let current = builder.read(counter);
            // The counter cannot wrap after a single step, nor in 64 bits before the program ends.
            if self.is_short || step == Operand::i32(1) || builder.type_of(&end) == Scalar::I64 {
                let next = builder.binary(BinaryOp::UnsignedAdd, current, step);
                builder.store(counter, &next);
                let condition = builder.compare(Predicate::UnsignedLess, next, end);
                builder.terminate(Terminator::Branch { condition, then: head, otherwise: after }, after);
            } else {
                let most_step = unsigned_min(builder, step.clone(), end.clone());
                let last_start = builder.binary(BinaryOp::Subtract, end, most_step);
                let has_more = builder.compare(Predicate::UnsignedLess, &current, last_start);
                builder.continue_if(has_more, after);
                let next = builder.binary(BinaryOp::UnsignedAdd, current, step);
                builder.store(counter, next);
                builder.terminate(Terminator::Jump(head), after);
            }
        }
    }

    /// Adds the step to the indices, digit by digit.
    fn advance_indices<C>(&self, builder: &mut Builder<C>) {
        let mut carries = Operand::bool(false);
        for (place, (dimension, digit)) in self.dimensions.iter().zip(&self.digits).enumerate().rev() {
            let carry = builder.cast(Cast::ZeroExtend, &carries, builder.type_of(&digit.step));
            let step = builder.binary(BinaryOp::Add, &digit.step, carry);
            let index = builder.read(digit.value);
            let mut next = builder.binary(BinaryOp::Add, &index, &step);
            if place > 0 {
                let room = builder.binary(BinaryOp::Subtract, &dimension.trips, step);
                carries = builder.compare(Predicate::UnsignedLessOrEqual, &room, &index);
                let wrapped = builder.binary(BinaryOp::Subtract, index, room);
                next = builder.select(carries.clone(), wrapped, next);
            }
            builder.store(digit.value, next);
        }
    }
}

/// Writes `number` with the trip counts as radices, outermost digit first.
fn digits<C>(builder: &mut Builder<C>, dimensions: &[Dimension], mut number: Operand) -> Vec<Operand> {
    let mut digits = Vec::new();
    for (place, dimension) in dimensions.iter().enumerate().rev() {
        let index_type = builder.type_of(&dimension.trips);
        let mut digit = number.clone();
        if place > 0 {
            let ty = if builder.type_of(&number) == Scalar::I64 { Scalar::I64 } else { index_type };
            let [whole, radix] = [&number, &dimension.trips].map(|it| builder.resize(it, ty, false));
            digit = builder.binary(BinaryOp::UnsignedRemainder, &whole, &radix);
            number = builder.binary(BinaryOp::UnsignedDivide, whole, radix);
        }
        digits.push(builder.resize(digit, index_type, false));
    }
    digits.reverse();
    digits
}
