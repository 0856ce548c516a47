//! Tasks and cancellation on the host.

use ferry_diagnostics::Diagnostic;

use super::threads::asks;
use super::{Expander, load_word};
use crate::expand::emit::Emit;
use crate::ir::*;

const FINAL: i32 = 1 << 1;
const HAS_DEPENDENCES: i32 = 1 << 3;
const HAS_PRIORITY: i32 = 1 << 4;
const IS_DETACHED: i32 = 1 << 13;

impl<'a> Expander<'a, '_> {
    /// libgomp copies the task's record: the addresses of what it shares, and then its firstprivate
    /// values. One of dynamic size waits on the heap, and the record has its address and its size. With `detach`, a first
    /// word receives the event.
    pub(super) fn task(&mut self, task: &Task, body: &'a Graph<Construct>) {
        let shared: Vec<VariableId> = task.shared.iter().filter_map(Operand::as_variable).collect();
        let first_word = usize::from(task.event.is_some());
        let (mut size, mut align, mut offsets) = (8 * (first_word + shared.len()) as u64, 8, Vec::new());
        for (copy, original) in &task.copies {
            if task.event.as_ref() == Some(&original.address) {
                offsets.push(0);
                continue;
            }
            let (bytes, own_align) =
                self.rewriter.source.variables[*copy].size.fixed().map_or((16, 8), |it| (it, original.align));
            offsets.push(size.next_multiple_of(own_align));
            (size, align) = (size.next_multiple_of(own_align) + bytes, align.max(own_align));
        }
        let record = self.builder().variable(Variable::bytes(Size::Fixed(size), align));
        for (offset, variable) in (0..).step_by(8).skip(first_word).zip(&shared) {
            let (variable, slot) = (self.rewriter.variable(*variable), self.builder().field(record, offset));
            self.builder().store(slot, variable);
        }
        for ((copy, original), offset) in task.copies.iter().zip(&offsets) {
            let (Extent { address, bytes, align }, mut slot) =
                (self.rewriter.extent(original), self.builder().field(record, *offset));
            if self.rewriter.source.variables[*copy].size.fixed().is_none() {
                let block = self.builder().call_for(
                    Scalar::Pointer,
                    "GOMP_alloc",
                    vec![Operand::size(align), bytes.clone(), Operand::i64(0)],
                );
                let length = self.builder().field(&slot, 8);
                self.builder().store(length, bytes.clone());
                self.builder().store(slot, &block);
                slot = block;
            }
            self.builder().copy(slot, address, bytes, align);
        }

        let function = self.outline("task", Some(Cancellable::Taskgroup), body, |inner, record| {
            for (index, variable) in shared.iter().enumerate() {
                let address = load_word(&mut inner.builder, Scalar::Pointer, &record, first_word + index);
                inner.bind(*variable, address);
            }
            task.copies
                .iter()
                .zip(offsets)
                .filter_map(|((copy, _), offset)| receive_copy(inner, *copy, &record, offset))
                .collect()
        });
        // libgomp 12 lacks `omp_all_memory`. A task that waits for all its earlier siblings, and then runs at once,
        // comes between the earlier and the later ones too.
        let is_alone = has_all_memory(&task.dependences);
        if is_alone && task.event.is_some() {
            let feature = "`detach` on a task that depends on `omp_all_memory`";
            self.output.diagnostics.push(Diagnostic::unsupported(self.rewriter.builder.span, feature));
        }
        let listed = if is_alone { &[] } else { &task.dependences[..] };
        if is_alone {
            self.taskwait(&[]);
        }
        let dependences = self.dependence_list(listed);
        let [condition, is_final] =
            [(&task.condition, true), (&task.is_final, false)].map(|(operand, default)| {
                operand.as_ref().map_or(Operand::bool(default), |operand| self.operand(operand))
            });
        let condition = if is_alone { Operand::bool(false) } else { condition };
        let priority = self.count_or(&task.priority, 0);
        let event = task.event.as_ref().map_or(Operand::zero(Scalar::Pointer), |event| self.operand(event));
        let builder = self.builder();
        let flags = HAS_PRIORITY
            | if listed.is_empty() { 0 } else { HAS_DEPENDENCES }
            | if task.event.is_some() { IS_DETACHED } else { 0 };
        let flags = builder.select(is_final, Operand::i32(flags | FINAL), Operand::i32(flags));
        let (may_defer, null) =
            (builder.cast(Cast::ZeroExtend, condition, Scalar::I32), Operand::zero(Scalar::Pointer));
        let (size, align) = (Operand::size(size), Operand::size(align));
        builder.call(
            "GOMP_task",
            vec![function, record.into(), null, size, align, may_defer, flags, dependences, priority, event],
        );
    }

    pub(super) fn taskwait(&mut self, dependences: &[Dependence]) {
        if dependences.is_empty() || has_all_memory(dependences) {
            return self.builder().call("GOMP_taskwait", Vec::new());
        }
        let list = self.dependence_list(dependences);
        self.builder().call("GOMP_taskwait_depend", vec![list]);
    }

    /// In libgomp's form: counts, and then the addresses by kind. A first word of zero announces the longer form, which
    /// also counts `mutexinoutset` and `in`, and ends with depend objects.
    pub(super) fn dependence_list(&mut self, dependences: &[Dependence]) -> Operand {
        if let [Dependence { address, kind: DependenceKind::List }] = dependences {
            return self.operand(address);
        }
        let [writes, reads, objects] =
            [DependenceKind::Writes, DependenceKind::Reads, DependenceKind::Object]
                .map(|kind| Vec::from_iter(dependences.iter().filter(|dependence| dependence.kind == kind)));
        let counts = match objects.is_empty() {
            true => vec![dependences.len(), writes.len()],
            false => vec![0, dependences.len(), writes.len(), 0, reads.len()],
        };
        let mut words: Vec<_> = counts.into_iter().map(|count| Operand::size(count as u64)).collect();
        words.extend(
            [writes, reads, objects].concat().iter().map(|dependence| self.operand(&dependence.address)),
        );
        self.words(words).into()
    }

    pub(super) fn cancel(&mut self, what: Cancellable, condition: &Option<Operand>) {
        let which = Operand::i32(match what {
            Cancellable::Parallel => 1,
            Cancellable::Worksharing => 2,
            Cancellable::Taskgroup => 8,
        });
        let condition = condition.as_ref().map_or(Operand::bool(false), |condition| self.operand(condition));
        let activates = self.builder().cast(Cast::ZeroExtend, condition, Scalar::I32);
        let is_cancelled = asks(self.builder(), "GOMP_cancel", vec![which, activates]);
        self.leave_if(is_cancelled, what);
    }

    pub(super) fn leave_if(&mut self, is_cancelled: Operand, what: Cancellable) {
        if let Some((_, exit)) = self.exits.iter().rfind(|(kind, _)| *kind == what).copied() {
            let goes_on = self.builder().is_zero(is_cancelled);
            self.builder().continue_if(goes_on, exit);
        }
    }

    /// Emits `inside`, from which cancelling `what` jumps to the end. `body` is the construct's.
    pub(super) fn cancellable(
        &mut self,
        what: Option<Cancellable>,
        body: &Graph<Construct>,
        inside: impl FnOnce(&mut Self),
    ) {
        let mut is_used = false;
        body.visit(&mut |instruction| {
            is_used |= instruction
                .as_construct()
                .is_some_and(|inner| matches!(inner.kind, ConstructKind::Cancel(it, _) if Some(it) == what));
        });
        let Some(what) = what.filter(|_| is_used) else { return inside(self) };
        let exit = self.builder().new_block();
        self.exits.push((what, exit));
        inside(self);
        self.exits.pop();
        self.builder().fall_into(exit);
    }
}

pub(super) fn has_all_memory(dependences: &[Dependence]) -> bool {
    dependences.iter().any(|dependence| dependence.kind == DependenceKind::AllMemory)
}

/// Gives a task one of its firstprivate variables, and returns the block that it must free, if any.
fn receive_copy(
    inner: &mut Rewriter<Lowered>,
    copy: VariableId,
    record: &Operand,
    offset: u64,
) -> Option<Operand> {
    let (template, slot) = (&inner.source.variables[copy], inner.builder.field(record, offset));
    if template.scalar.is_some() {
        let own = inner.variable(copy);
        inner.builder.assign(template, own, slot);
        return None;
    }
    if let Size::Dynamic(size) = template.size {
        let (own, length) = (inner.variable(size), inner.builder.field(&slot, 8));
        let bytes = inner.builder.load(Scalar::I64, length);
        inner.builder.store(own, bytes);
    }
    let block = template.size.fixed().is_none().then(|| inner.builder.load(Scalar::Pointer, &slot));
    inner.bind(copy, block.clone().unwrap_or(slot));
    block
}
