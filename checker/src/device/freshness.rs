//! Tells `ferry report` which side of a mapping is stale, from the same shadow that the findings come from.

use ferry_abi::check::Site;
use ferry_abi::record::Freshness;

use super::CheckedDevice;
use super::shadow::{ByteState, Note, Status};
use crate::ranges::{AddressRange, common, overlap};

impl CheckedDevice {
    /// For each part of some of the device's bytes: that it is unwritten, or which side is stale if the two differ.
    pub fn freshness(&self, bytes: &AddressRange) -> Vec<(AddressRange, Freshness)> {
        let Some(storage) = self.storage(bytes.start).filter(|it| overlap(&it.range, bytes)) else {
            return Vec::new();
        };
        let meaning = |status: Status| match status.state {
            ByteState::Unwritten => Freshness::UNWRITTEN,
            ByteState::Changed => Freshness::HOST_STALE,
            ByteState::Agreed | ByteState::Outdated => Freshness::DEVICE_STALE,
        };
        storage.shadow.runs(&common(bytes, &storage.range)).map(|(run, it)| (run, meaning(it))).collect()
    }

    /// A kernel without probes has written these bytes.
    pub fn note_unseen_device_write(&self, bytes: &AddressRange) {
        let storage =
            self.storage(bytes.start).filter(|it| it.mirror().is_some() && overlap(&it.range, bytes));
        if let Some(storage) = storage {
            storage.shadow.set(&common(bytes, &storage.range), Status::new(ByteState::Changed, Note::None));
        }
    }

    /// Code without probes has written the host's copy of these bytes of the device's.
    pub fn note_unseen_host_write(&self, bytes: &AddressRange) {
        if let Some(storage) = self.storage(bytes.start).filter(|it| overlap(&it.range, bytes)) {
            storage.shadow.replace(&common(bytes, &storage.range), ByteState::Changed, Status::AGREED);
        }
    }

    /// The declaration or the allocation of the host's object that holds an address.
    pub fn host_object_at(&self, address: u64) -> Option<Site> {
        self.checker.extents.at(address).map(|(_, site)| site)
    }
}
