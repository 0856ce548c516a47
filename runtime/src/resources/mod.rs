//! Gives a launch its shape, and the stacks, slab and heap that go with it. Where memory is short, the launch
//! shrinks.

mod boards;
mod inputs;

use ferry_abi::formula::{Facts, NoFacts};
use ferry_abi::manifest::{Slab, Threads, ThreadsCause};
use ferry_abi::needs::{DynamicStack, STACK_ALIGNMENT, StackSizes};
use ferry_abi::nest::{Supply, Workers};
use ferry_simulator::LARGEST_STACK;

pub use self::boards::{Board, Boards};
pub use self::inputs::Inputs;
use crate::backend::{Alignment, SlabUse};
use crate::construct::Construct;
use crate::device::{Device, LoadedKernel};
use crate::error::Result;
use crate::nest::Sizes;
use crate::shape::{self, Cap, Limits, Shape, Wishes};

/// The kernel's own frame, with what the assembler spills, takes no more of a thread's stack.
const MOST_FRAME_BYTES: u64 = 16 << 10;

pub struct Resources {
    /// With those that the kernel and its device add.
    pub wishes: Wishes,
    pub shape: Shape,
    pub cap: Option<Cap>,
    /// The kernel's parameters after its arguments.
    pub parameters: Vec<u64>,
    /// The block that holds the slab and the dynamic stacks. It is to be freed after the launch.
    pub block: Option<u64>,
    /// They are to be given back to the kernel after the launch.
    pub boards: Vec<Board>,
}

pub fn acquire(
    device: &Device,
    kernel: &LoadedKernel,
    construct: &Construct,
    wishes: Wishes,
) -> Result<Resources> {
    let (description, backend) = (kernel.description, device.backend);
    let facts = Inputs::new(device, description, construct);
    let mut wishes = wishes.completed(description, &device.environment, &facts);
    let nest_sizes = size_nest(kernel, &Inputs::estimated(device, description, construct), &mut wishes)?;
    let sizes = size_stacks(kernel, &facts, device.environment.stack_bytes.unwrap_or(0))?;
    let (fixed, slab) = (description.slab.unwrap_or_default(), description.slab_with(sizes));

    let is_reserve = description.stacks.as_ref().is_some_and(|it| !it.has_reduction)
        && slab.bytes_per_team + slab.bytes_per_thread > 2 * (fixed.bytes_per_team + fixed.bytes_per_thread);
    let budget = |is_asked_for| match (is_asked_for, is_reserve) {
        (true, _) => backend.slab_budget(SlabUse::AskedFor),
        (false, true) => backend.slab_budget(SlabUse::Reserve),
        (false, false) => backend.slab_budget(SlabUse::Ordinary),
    };
    let mut limits = Limits {
        max_threads: kernel.function.max_threads(),
        slab,
        slab_budget: budget(wishes.num_teams.is_some()),
        team_budget: budget(description.causes.threads != ThreadsCause::Compiler),
        resident_teams: |threads| kernel.resident_teams(threads),
    };
    let (mut shape, mut cap) = shape::choose(description, wishes, &limits)?;
    if let Some(teams) = device.heap.suit(backend, kernel, &facts, wishes, shape)? {
        (shape.teams, cap) = (teams, Some(Cap::Heap));
    }

    let bytes_of =
        |slab: Slab, shape: Shape| slab.team_stride(shape.threads).saturating_mul(shape.teams.into());
    let mut block = None;
    while block.is_none() && bytes_of(slab, shape) > 0 {
        let bytes = bytes_of(slab, shape);
        (limits.slab_budget, limits.team_budget) = (bytes / 2, limits.team_budget.min(bytes / 2));
        let (smaller, _) = shape::choose(description, wishes, &limits)?;
        if bytes_of(slab, smaller) >= bytes {
            block =
                Some(backend.allocate_for(bytes, Alignment::DEFAULT, &"the kernel's slab of variables")?);
        } else {
            block = backend.allocate(bytes, Alignment::DEFAULT)?;
            if block.is_none() {
                (shape, cap) = (smaller, Some(Cap::Slab));
            }
        }
    }
    let start = block.unwrap_or(0);
    let of_stacks = description.stacks.as_ref().map(|_| sizes.parameters(start + bytes_of(fixed, shape)));
    let (mut parameters, boards) = supply(device, kernel, &facts, shape, nest_sizes)?;
    parameters.extend(description.slab.map(|_| start).into_iter().chain(of_stacks.into_iter().flatten()));
    Ok(Resources { wishes, shape, cap, parameters, block, boards })
}

/// Makes the wishes those of the kernel's spread loops, if it has such.
fn size_nest<'a>(
    kernel: &'a LoadedKernel,
    estimates: &dyn Facts,
    wishes: &mut Wishes,
) -> Result<Option<Sizes<'a>>> {
    let Some(nest) = &kernel.description.nest else { return Ok(None) };
    let (Threads::Exactly(threads) | Threads::AtMost(threads)) = kernel.description.threads;
    let sizes =
        Sizes::of(nest, estimates, wishes.iterations, threads, |threads| kernel.resident_teams(threads))?;
    wishes.iterations = Some(sizes.workers());
    if nest.sizes_teams {
        // Like a kernel with a fixed size, it cannot tell what the environment allows.
        (wishes.threads, wishes.most_threads) = (Some(sizes.threads), None);
    }
    Ok(Some(sizes))
}

/// The parameters of [`ferry_abi::manifest::Kernel::supplied`], and the boards among them.
fn supply(
    device: &Device,
    kernel: &LoadedKernel,
    facts: &dyn Facts,
    shape: Shape,
    sizes: Option<Sizes>,
) -> Result<(Vec<u64>, Vec<Board>)> {
    let description = kernel.description;
    let is_by_thread =
        description.nest.as_ref().is_some_and(|nest| matches!(nest.workers, Workers::Threads { .. }));
    let workers = u64::from(shape.teams) * if is_by_thread { shape.threads.into() } else { 1 };
    let (widths, pitch) = sizes.map_or((Vec::new(), 1), |sizes| sizes.fit(workers, shape));
    let (mut widths, mut boards) = (widths.into_iter(), Vec::new());
    let parameters = description.supplied.iter().map(|supply| match *supply {
        Supply::Width => Ok(widths.next().unwrap_or(1)),
        Supply::Pitch => Ok(pitch),
        Supply::PitchReciprocal => Ok((1u64 << 32).div_ceil(pitch)),
        Supply::Reciprocal(reciprocal) => Ok(reciprocal.value(facts)),
        Supply::Board { slot_bytes } => {
            let board = kernel.boards.take(device.backend, slot_bytes, shape.teams)?;
            boards.push(board);
            Ok(board.address)
        }
    });
    Ok((parameters.collect::<Result<_>>()?, boards))
}

/// Also has the driver reserve the call stack. Each stack that can grow gets at least what `OMP_STACKSIZE` has `asked`.
fn size_stacks(kernel: &LoadedKernel, facts: &dyn Facts, asked: u64) -> Result<StackSizes> {
    let reserve = |bytes: Option<u64>| bytes.map_or(Ok(()), |bytes| kernel.function.reserve_stack(bytes));
    let Some(stacks) = &kernel.description.stacks else {
        return reserve(kernel.description.stack_bytes).map(|()| StackSizes::default());
    };
    let mut sizes = stacks.sizes(facts);
    let asked = asked.min(u64::from(LARGEST_STACK).saturating_sub(stacks.margin + MOST_FRAME_BYTES));
    let asked = asked.next_multiple_of(STACK_ALIGNMENT);
    let is_used = |stack: &DynamicStack| !stack.resident.is_empty() || !stack.overflow.is_empty();
    let kinds = [
        (&mut sizes.calls, stacks.calls.is_some()),
        (&mut sizes.team, is_used(&stacks.team)),
        (&mut sizes.thread, is_used(&stacks.thread)),
    ];
    kinds.into_iter().filter(|(_, is_used)| *is_used).for_each(|(bytes, _)| *bytes = asked.max(*bytes));
    // The recursion may well end before the depth that was forecast, and `OMP_STACKSIZE` may be meant for the host.
    let usual = stacks.sizes(&NoFacts);
    let least = usual.calls - usual.frame + sizes.frame;
    loop {
        match reserve(stacks.reserved(sizes)) {
            Err(_) if sizes.calls > least => sizes.calls = least.max(sizes.calls / 2),
            reserved => return reserved.map(|()| sizes),
        }
    }
}
