//! Probes that tell `ferry report` which thread gets which iteration.
//!
//! They go in as a divided loop is expanded. So they change nothing about who runs it, and the loops that `spread` has
//! divided get them too.

use ferry_abi::check::{PROBE, Probe};
use ferry_abi::record::{LoopEvent, LoopId, LoopManner};

use super::Specialiser;
use crate::device::decisions::loop_id;
use crate::expand::emit::Emit;
use crate::expand::iterations::{iteration_number, total_trips};
use crate::ir::*;

pub(super) struct Followed<'a> {
    id: LoopId,
    dimensions: Vec<Dimension>,
    body: &'a Graph<Construct>,
}

impl<'a> Specialiser<'a, '_> {
    /// Puts probes round what `expand` makes of a loop, if that is followed and divided.
    pub(super) fn following(
        &mut self,
        nest: &Loop,
        body: &'a Graph<Construct>,
        expand: impl FnOnce(&mut Self),
    ) {
        let spans_teams = nest.among_teams.is_some() || nest.among_workers.is_some();
        if !nest.is_followed || !spans_teams && nest.among_threads.is_none() {
            return expand(self);
        }
        let (id, mut manner) = (loop_id(self.builder().span), LoopManner::empty());
        manner.set(LoopManner::SPANS_TEAMS, spans_teams);
        manner.set(LoopManner::IN_TEAM_CODE, self.context.level == 0);
        if nest.among_threads.is_some() {
            let threads = self.worker().count;
            let threads = self.builder().resize(threads, Scalar::I64, false);
            self.tell(LoopEvent::Threads, id, threads, 0);
        }
        let dimensions = self.rewriter.divided_loop(nest).dimensions;
        let trips = total_trips(self.builder(), dimensions.iter().map(|it| it.trips.clone()));
        self.tell(LoopEvent::Begin, id, trips, manner.bits());
        self.followed.push(Followed { id, dimensions, body });
        expand(self);
        self.followed.pop();
        self.tell(LoopEvent::End, id, Operand::i64(0), 0);
    }

    /// Takes the place of [`Rewrite::splice`], so that every copy of a followed loop's body starts with its probe,
    /// however the loop is expanded.
    pub(super) fn splice(&mut self, graph: &'a Graph<Construct>) {
        if let Some(Followed { id, dimensions, .. }) =
            self.followed.last().filter(|it| std::ptr::eq(it.body, graph))
        {
            let (id, builder) = (*id, &mut self.rewriter.builder);
            let loops =
                Vec::from_iter(dimensions.iter().map(|it| (it.trips.clone(), builder.read(it.index))));
            let number = iteration_number(builder, loops);
            self.tell(LoopEvent::Iteration, id, number, 0);
        }
        Rewrite::splice(self, graph);
    }

    fn tell(&mut self, event: LoopEvent, id: LoopId, value: Operand, other: u64) {
        let tag = Operand::Constant(Constant::new(Scalar::I32, Probe::Iteration.tag(event.site()).into()));
        let [id, other] = [id, other].map(|it| Operand::Constant(Constant::new(Scalar::Pointer, it.into())));
        self.builder().call(PROBE, vec![tag, id, value, other]);
    }
}
