//! Puts jobs on a GPU's streams without waiting for them.
//!
//! A kernel whose data is present, and a small `update`, need no thread while the GPU works on them. Such a job goes on
//! a *lane*, which is a stream that belongs to no thread, and events order it behind the queued jobs that it follows.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use super::job::{self, Job, Rest};
use crate::backend::cuda::{Gpu, Signal};
use crate::construct::DirectiveSite;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::platform::PLATFORM;
use crate::{lock, observe};

const LANES: usize = 16;
/// An error names no more constructs than these.
const MOST_SUSPECTS: usize = 4;

/// Its latest job. It is locked while the next is queued.
type Lane = Mutex<Option<Arc<Job>>>;

static LANES_BY_DEVICE: LazyLock<Vec<[Lane; LANES]>> =
    LazyLock::new(|| PLATFORM.devices.iter().map(|_| Default::default()).collect());
/// Counts the jobs that have been queued.
static POSITION: AtomicUsize = AtomicUsize::new(0);
/// The queued kernels, by their positions.
static KERNELS: Mutex<BTreeMap<usize, DirectiveSite>> = Mutex::new(BTreeMap::new());

/// What a job puts on its lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Load {
    Kernel,
    CopiesToDevice,
    /// Some of their bytes go to the host, which has them only when the job is complete.
    CopiesToHost,
}

/// A job's place on a lane.
pub struct Queued {
    device: usize,
    gpu: &'static Gpu,
    site: DirectiveSite,
    load: Load,
    lane: usize,
    position: usize,
    end: Signal,
    pub follows: Vec<Arc<Job>>,
}

/// A job's right to run, once its predecessors are at least queued. The default is that of synchronous work.
#[derive(Default)]
pub struct Turn<'a> {
    pub(super) job: Option<&'a Arc<Job>>,
    pub(super) predecessors: Vec<Arc<Job>>,
}

impl Turn<'_> {
    pub fn is_deferred(&self) -> bool {
        self.job.is_some()
    }

    pub fn wait(&self) {
        job::complete(&self.predecessors);
    }

    /// An observer and the time limit both need to see each construct end.
    pub fn may_queue(&self, device: &Device) -> bool {
        self.is_deferred()
            && device.backend.gpu().is_some()
            && !observe::is_on()
            && PLATFORM.time_limit.is_none()
    }

    /// Runs `start` with a lane for the thread's queue, and leaves what it returns for when the GPU has done that work.
    pub fn queue<F: FnOnce() -> Result<()> + Send + 'static>(
        &self,
        device: &'static Device,
        site: DirectiveSite,
        load: Load,
        start: impl FnOnce() -> Result<F>,
    ) -> Result<()> {
        let (job, gpu) = self.job.zip(device.backend.gpu()).expect("`may_queue` has been asked");
        let (mut ahead, mut awaited) = (Vec::new(), Vec::new());
        for (predecessor, place) in self.predecessors.iter().filter_map(|it| Some((it.clone(), it.queued()?)))
        {
            match place.device == device.number && place.load != Load::CopiesToHost {
                true => ahead.push((predecessor, place)),
                false => awaited.push(predecessor),
            }
        }
        job::complete(&awaited);
        let (lane, mut latest) = choose_lane(&LANES_BY_DEVICE[device.number], &ahead);
        let position = POSITION.fetch_add(1, Ordering::Relaxed);
        let (finish, end) = gpu.on_lane(lane, || -> Result<_> {
            let mut elsewhere = ahead.iter().filter(|(_, place)| place.lane != lane);
            elsewhere.try_for_each(|(_, place)| gpu.follow(&place.end))?;
            let finish = start()?;
            if load == Load::Kernel {
                lock(&KERNELS).insert(position, site);
            }
            Ok((finish, gpu.signal()?))
        })?;
        let rest: Rest = Box::new(move || {
            lock(&KERNELS).remove(&position);
            let delivered =
                if load == Load::CopiesToHost { gpu.on_lane(lane, || gpu.deliver()) } else { Ok(()) };
            crate::process::or_exit(
                delivered.and_then(|()| finish()).map_err(|error| error.in_construct(site)),
            );
        });
        let follows = ahead.into_iter().map(|(predecessor, _)| predecessor).collect();
        job.leave_queued(
            Queued { device: device.number, gpu, site, load, lane, position, end, follows },
            rest,
        );
        *latest = Some(job.clone());
        Ok(())
    }
}

/// A predecessor's lane if nothing else has gone there, or else an empty one, or else any.
fn choose_lane(
    lanes: &'static [Lane],
    ahead: &[(Arc<Job>, Arc<Queued>)],
) -> (usize, MutexGuard<'static, Option<Arc<Job>>>) {
    let free_if = |lane: usize, suits: &dyn Fn(&Arc<Job>) -> bool| {
        Some((lane, lanes[lane].try_lock().ok().filter(|latest| latest.as_ref().is_none_or(suits))?))
    };
    let behind =
        ahead.iter().find_map(|(job, place)| free_if(place.lane, &|latest| Arc::ptr_eq(latest, job)));
    behind
        .or_else(|| (0..LANES).find_map(|lane| free_if(lane, &|latest| latest.is_complete())))
        .unwrap_or_else(|| {
            let lane = POSITION.load(Ordering::Relaxed) % LANES;
            let latest = lock(&lanes[lane]);
            // Its bytes are taken from the lane's buffers all at once, so nothing may follow it there.
            let delivering =
                latest.clone().filter(|job| job.queued().is_some_and(|it| it.load == Load::CopiesToHost));
            job::complete(delivering.as_slice());
            (lane, latest)
        })
}

/// Waits until the GPUs have done these jobs.
pub fn wait<'a>(places: impl Iterator<Item = &'a Queued>) -> Result<()> {
    let mut last_on_lanes = BTreeMap::<_, &Queued>::new();
    for place in places {
        let last = last_on_lanes.entry((place.device, place.lane)).or_insert(place);
        *last = if place.position > last.position { place } else { last };
    }
    for on_device in Vec::from_iter(last_on_lanes.into_values()).chunk_by(|a, b| a.device == b.device) {
        let Queued { gpu, site, .. } = on_device[0];
        let ends = Vec::from_iter(on_device.iter().map(|place| &place.end));
        gpu.wait_for_all(&ends).map_err(|error| blame(error, None).in_construct(*site))?;
    }
    Ok(())
}

/// A kernel's fault fails whichever call comes next, and does not say whose it is. This adds the queued kernels to the
/// one that the caller has launched.
pub fn blame(error: Error, launched: Option<DirectiveSite>) -> Error {
    if !error.is_kernel_fault() {
        return error;
    }
    let mut suspects = Vec::from_iter(launched);
    for site in lock(&KERNELS).values() {
        if suspects.len() < MOST_SUSPECTS && !suspects.contains(site) {
            suspects.push(*site);
        }
    }
    let Some((first, others)) = suspects.split_first() else { return error };
    let note = |error: Error, site| error.note(format!("or it was the `nowait` kernel at {site}"));
    others.iter().fold(error.in_construct(*first), note)
}
