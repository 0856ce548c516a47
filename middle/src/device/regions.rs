//! Lowers parallel regions, the last constructs.
//!
//! In SPMD mode every thread arrives at a region, so its body simply takes its place. In generic mode the leader alone
//! runs team code. The body becomes a function, which the other threads call from a state machine:
//!
//! ```c
//! before();                     // the kernel
//! #pragma omp parallel
//! work(x);
//!
//! if (thread == 0) {            // what it becomes
//!   before();
//!   record.x = x, next = 1; barrier(); region_1(); barrier();
//!   next = FINISHED; barrier();
//! } else {
//!   for (barrier(); next != FINISHED; barrier()) {
//!     switch (next) { case 1: region_1(); }
//!     barrier();
//!   }
//! }
//! ```
//!
//! `next` and the capture record are in shared memory, and all regions of a kernel reuse them.

use super::decisions::{RecordField, RegionRecord};
use super::specialise::{REGION_THREADS, team_global_name};
use super::survey::KernelShape;
use super::{CaptureChoice, Mode, Options};
use crate::ir::*;

/// The region number that tells the waiting threads to exit.
const FINISHED: i32 = 0;

pub(super) fn lower_regions(
    old: &Module<Region>,
    shape: &KernelShape,
    options: &Options,
) -> (Module<Lowered>, Vec<RegionRecord>) {
    let kernel = old.functions.first().expect("a kernel has an entry").0;
    let module = Module { globals: old.globals.clone(), ..Module::default() };
    let has_record = shape.mode == Mode::Generic || options.captures == CaptureChoice::Record;
    let mut output =
        LoweredKernel { module, kernel, shape, has_record, outlined: Vec::new(), records: Vec::new() };
    // The entry goes last, when the regions for its state machine are known.
    for (name, function) in old.functions.iter().rev() {
        let mut lowerer = RegionLowerer {
            output: &mut output,
            origin: function,
            rewriter: Rewriter::new(&function.locals, function.span),
        };
        let parameters = lowerer.rewriter.parameters(&function.parameters);
        if name == kernel && shape.mode == Mode::Generic {
            lowerer.state_machine(&function.body)
        } else {
            lowerer.body(&function.body)
        }
        let lowered = lowerer.rewriter.finish(function, parameters);
        output.module.functions.insert(name.clone(), lowered);
    }
    output.module.functions.reverse();
    output.records.sort_by_key(|record| record.span);
    (output.module, output.records)
}

struct LoweredKernel<'a> {
    module: Module<Lowered>,
    kernel: &'a Name,
    shape: &'a KernelShape,
    has_record: bool,
    /// The regions' functions. They are numbered from one.
    outlined: Vec<Name>,
    records: Vec<RegionRecord>,
}

impl LoweredKernel<'_> {
    /// The address of the `I32` that counts the threads that have left the running region.
    fn finished_threads(&mut self) -> Operand {
        self.team_memory("finished_threads", 4, 4)
    }

    /// Keeps a thread at the team's barriers until all the region's `threads` have finished. `has_run` holds for those.
    ///
    /// The barriers come in pairs, and the count is read between the two, where nobody changes it. One `barrier.red`
    /// would not do: if a warp's lanes reach it at different instructions, some get no result on sm_90.
    fn attend_barriers(&mut self, builder: &mut Builder<Lowered>, has_run: Operand, threads: Operand) {
        let finished = self.finished_threads();
        if self.shape.may_cancel {
            let (address, operation) = (finished.clone(), AtomicOp::Modify(Modify::Add, Operand::i32(1)));
            let count = Operation::Atomic { address, operation, order: Order::Relaxed };
            builder.when(has_run, |builder| _ = builder.value(Scalar::I32, count));
        } else {
            // All pass the same barriers, so the leader can speak for them.
            let is_leader = builder.is_leader();
            builder.when(is_leader, |builder| builder.store(&finished, &threads));
        }
        builder.repeat(|builder, over| {
            builder.barrier(false);
            let count = builder.load(Scalar::I32, finished);
            builder.barrier(false);
            // The leader's last store frees every thread, even one that a misplaced barrier has left in another region.
            let goes_on = match self.shape.may_cancel {
                true => builder.compare(Predicate::NotEqual, count, threads),
                false => builder.is_zero(count),
            };
            builder.continue_if(goes_on, over);
        });
    }

    /// Shared memory of at least this size.
    fn team_memory(&mut self, role: &str, size: u64, align: u64) -> Operand {
        let name = team_global_name(self.kernel, role);
        let global = self.module.globals.entry(name.clone()).or_insert(Global::internal(
            size,
            align,
            Instances::PerTeam,
        ));
        (global.size, global.align) = (global.size.max(size), global.align.max(align));
        Operand::Global(name)
    }
}

struct RegionLowerer<'a, 'o> {
    output: &'o mut LoweredKernel<'a>,
    origin: &'a Function<Region>,
    rewriter: Rewriter<'a, Lowered>,
}

/// A capture's place in the record.
struct Field {
    variable: VariableId,
    /// `None` if the record holds its address.
    value: Option<Scalar>,
    offset: u64,
}

impl Field {
    fn ty(&self) -> Scalar {
        self.value.unwrap_or(Scalar::Pointer)
    }
}

fn takes_part(builder: &mut Builder<Lowered>, threads: Operand) -> Operand {
    let thread = builder.query(Intrinsic::ThreadIndex);
    builder.compare(Predicate::UnsignedLess, thread, threads)
}

impl<'a> Rewrite<'a, Region, Lowered> for RegionLowerer<'a, '_> {
    fn rewriter(&mut self) -> &mut Rewriter<'a, Lowered> {
        &mut self.rewriter
    }

    fn construct(&mut self, region: &'a Region) {
        self.builder().span = region.span;
        let threads = region.threads.as_ref().map(|threads| self.operand(threads));
        let fields = if self.output.has_record { self.lay_out(region) } else { Vec::new() };
        self.output.records.push(self.describe(region, &fields));
        if self.output.shape.mode == Mode::Generic {
            return self.start_workers(region, &fields, threads);
        }
        if !fields.is_empty() {
            self.builder().barrier(true);
            let (is_leader, after) = (self.builder().is_leader(), self.builder().new_block());
            self.builder().continue_if(is_leader, after);
            self.fill_record(&fields);
            self.builder().fall_into(after);
            self.builder().barrier(true);
        }
        if threads.is_some() {
            let (finished, is_leader) = (self.output.finished_threads(), self.builder().is_leader());
            self.builder().when(is_leader, |builder| builder.store(finished, Operand::i32(0)));
            if self.output.shape.may_cancel {
                self.builder().barrier(true);
            }
        }
        let joins = threads.clone().map(|threads| takes_part(self.builder(), threads));
        let after = self.builder().new_block();
        self.builder().continue_if(joins.clone().unwrap_or(Operand::bool(true)), after);
        if self.output.has_record {
            let function = self.outline(region, &fields);
            self.builder().call(&function, Vec::new());
        } else {
            self.splice(&region.body);
        }
        self.builder().fall_into(after);
        if let Some((joined, threads)) = joins.zip(threads) {
            self.output.attend_barriers(&mut self.rewriter.builder, joined, threads);
        }
    }
}

impl<'a> RegionLowerer<'a, '_> {
    fn builder(&mut self) -> &mut Builder<Lowered> {
        &mut self.rewriter.builder
    }

    /// Packs the captures, widest first, so that none needs padding.
    fn lay_out(&self, region: &Region) -> Vec<Field> {
        let field = |variable: &VariableId| {
            let about = &self.origin.locals.variables[*variable];
            let value = about.scalar.filter(|_| !about.is_alias && !region.by_reference.contains(variable));
            Field { variable: *variable, value, offset: 0 }
        };
        let mut fields: Vec<Field> = region.shared.iter().map(field).collect();
        fields.sort_by_key(|field| std::cmp::Reverse(field.ty().size()));
        let mut offset = 0;
        for field in &mut fields {
            field.offset = offset;
            offset += field.ty().size();
        }
        fields
    }

    fn describe(&self, region: &Region, fields: &[Field]) -> RegionRecord {
        let describe = |field: &Field| RecordField {
            name: self.origin.locals.variables[field.variable]
                .source
                .as_ref()
                .map(|source| source.name.clone()),
            offset: field.offset,
            bytes: field.ty().size(),
            by_value: field.value.is_some(),
        };
        RegionRecord {
            span: region.span,
            is_whole_team: region.threads.is_none(),
            fields: fields.iter().map(describe).collect(),
        }
    }

    fn fill_record(&mut self, fields: &[Field]) {
        for field in fields {
            let record =
                self.output.team_memory("record", field.offset + field.ty().size(), field.ty().size());
            let variable = self.rewriter.variable(field.variable);
            let builder = self.builder();
            let (slot, value) = (
                builder.field(record, field.offset),
                field.value.map_or(variable.into(), |ty| builder.load(ty, variable)),
            );
            builder.store(slot, value);
        }
    }

    fn outline(&mut self, region: &'a Region, fields: &[Field]) -> Name {
        let record = Operand::Global(team_global_name(self.output.kernel, "record"));
        let mut inner = RegionLowerer {
            output: self.output,
            origin: self.origin,
            rewriter: Rewriter::new(&self.origin.locals, region.span),
        };
        for field in fields {
            let slot = inner.builder().field(&record, field.offset);
            let value = inner.builder().load(field.ty(), slot);
            if field.value.is_some() {
                let copy = inner.rewriter.variable(field.variable);
                inner.builder().store(copy, value);
            } else {
                inner.rewriter.bind(field.variable, value);
            }
        }
        inner.splice(&region.body);
        let function = Function::outlined(self.origin, region.span, Vec::new(), inner.rewriter.builder);
        let name =
            team_global_name(self.output.kernel, &format!("region.{}", self.output.outlined.len() + 1));
        self.output.module.functions.insert(name.clone(), function);
        self.output.outlined.push(name.clone());
        name
    }

    /// The leader wakes the others, and runs the region as its thread zero.
    fn start_workers(&mut self, region: &'a Region, fields: &[Field], threads: Option<Operand>) {
        self.fill_record(fields);
        let function = self.outline(region, fields);
        let threads = threads.unwrap_or_else(|| self.output.shape.team_size(&mut self.rewriter.builder));
        let word = self.output.team_memory(REGION_THREADS, 4, 4);
        self.builder().store(word, &threads);
        let finished = self.output.finished_threads();
        self.builder().store(finished, Operand::i32(0));
        self.announce(self.output.outlined.len() as i32);
        self.builder().call(&function, Vec::new());
        self.output.attend_barriers(&mut self.rewriter.builder, Operand::bool(true), threads);
    }

    fn announce(&mut self, region: i32) {
        let word = self.output.team_memory("region", 4, 4);
        self.builder().store(word, Operand::i32(region));
        self.builder().barrier(false);
    }

    fn state_machine(&mut self, team_code: &'a Graph<Region>) {
        let (is_leader, waiting) = (self.builder().is_leader(), self.builder().new_block());
        self.builder().continue_if(is_leader, waiting);
        self.splice(team_code);
        self.announce(FINISHED);
        let [region, threads] = ["region", REGION_THREADS].map(|role| self.output.team_memory(role, 4, 4));

        let builder = &mut self.rewriter.builder;
        builder.terminate(Terminator::Return(None), waiting);
        builder.repeat(|builder, finished| {
            builder.barrier(false);
            let value = builder.load(Scalar::I32, region);
            let has_work = builder.compare(Predicate::NotEqual, &value, Operand::i32(FINISHED));
            builder.continue_if(has_work, finished);
            let threads = builder.load(Scalar::I32, threads);
            let joins = takes_part(builder, threads.clone());
            builder.when(joins.clone(), |builder| {
                let cases: Vec<(u128, BlockId)> = (1..=self.output.outlined.len())
                    .map(|number| (number as u128, builder.new_block()))
                    .collect();
                let after = builder.new_block();
                builder.terminate(Terminator::Switch { value, cases: cases.clone(), default: after }, after);
                for (function, (_, block)) in self.output.outlined.iter().zip(cases) {
                    builder.switch_to(block);
                    builder.call(function, Vec::new());
                    builder.fall_into(after);
                }
            });
            self.output.attend_barriers(builder, joins, threads);
        });
        builder.leave(Terminator::Return(None));
    }
}
