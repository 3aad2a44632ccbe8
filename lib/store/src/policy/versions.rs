//! Which rooms a version of the game gets.
//!
//! Each room falls into one of 100 buckets, by its id. A version with a share owns that many buckets.
//! So shares never overlap, every edge agrees on them, and a room changes sides only if its own
//! bucket changes hands.

use serde::{Deserialize, Serialize};
use wire::RoomId;

const BUCKETS: u8 = 100;

/// What operators have decided about one version.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VersionRule {
    pub share: Share,
    /// It gets no room, whatever its share.
    pub blocked: Option<Block>,
    /// Edges block it if it does clearly worse than the others.
    pub is_guarded: bool,
}

/// The rooms that a version is to run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Share {
    /// It competes for the rooms that no version owns, like a version without a rule.
    #[default]
    Unset,
    /// Those in these buckets, which are in the order in which it got them.
    Canary(Vec<u8>),
    /// All that no canary owns.
    Promoted,
}

/// Who has blocked a version, and why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Block {
    pub is_by_guard: bool,
    pub reason: String,
}

/// A change to a rule. What is `None` stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct VersionOrder {
    /// From 0 to 100. It lifts a block, unless `blocked` says otherwise.
    pub share: Option<u8>,
    pub blocked: Option<bool>,
    pub guard: Option<bool>,
}

/// The other canaries leave too few rooms for a share.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ShareTaken {
    pub free_percent: usize,
}

/// Edges of all releases must agree on this function, so it never changes.
fn bucket_of(text: &str) -> u8 {
    // A checksum alone would put ids that differ in one digit into a pattern.
    let hash = crc32fast::hash(text.as_bytes());
    let mixed = (hash ^ (hash >> 15)).wrapping_mul(0x9E37_79B1);
    ((u64::from(mixed) * u64::from(BUCKETS)) >> 32) as u8
}

impl VersionRule {
    pub fn percent(&self) -> Option<u8> {
        match &self.share {
            Share::Unset => None,
            Share::Canary(buckets) => Some(buckets.len() as u8),
            Share::Promoted => Some(BUCKETS),
        }
    }

    /// Whether the room is in this version's share as a canary.
    pub fn owns(&self, room: &RoomId) -> bool {
        self.owned_buckets().contains(&bucket_of(room.as_str()))
    }

    /// A blocked version's buckets are free for others.
    fn owned_buckets(&self) -> &[u8] {
        match (&self.share, &self.blocked) {
            (Share::Canary(buckets), None) => buckets,
            _ => &[],
        }
    }

    /// The rule after an operator's order. `others` are the rules of all other versions.
    pub(crate) fn after(
        &self,
        order: &VersionOrder,
        version: &str,
        others: &[&Self],
    ) -> Result<Self, ShareTaken> {
        let is_blocked = order.blocked.unwrap_or(self.blocked.is_some() && order.share.is_none());
        let by_operator = || Block { is_by_guard: false, reason: "an operator blocked it".into() };
        let blocked = is_blocked.then(|| self.blocked.clone().unwrap_or_else(by_operator));
        // Two versions are never both promoted, so one that was blocked comes back without a share.
        let has_rival = others.iter().any(|other| other.share == Share::Promoted);
        let share = match order.share.or(self.percent()) {
            None => Share::Unset,
            Some(BUCKETS..) if order.share.is_none() && has_rival => Share::Unset,
            Some(BUCKETS..) => Share::Promoted,
            Some(_) if is_blocked && order.share.is_none() => self.share.clone(),
            Some(percent) => Share::Canary(self.buckets_for(percent.into(), version, others)?),
        };
        Ok(Self { share, blocked, is_guarded: order.guard.unwrap_or(self.is_guarded) })
    }

    /// It keeps the buckets that it has, as far as they are free. Each version looks for more from a
    /// place of its own, so that the same rooms do not try every release first.
    fn buckets_for(
        &self,
        count: usize,
        version: &str,
        others: &[&Self],
    ) -> Result<Vec<u8>, ShareTaken> {
        let earlier = match &self.share {
            Share::Canary(buckets) => buckets.as_slice(),
            Share::Unset | Share::Promoted => &[],
        };
        let first = bucket_of(version);
        let further = (first..BUCKETS).chain(0..first).filter(|bucket| !earlier.contains(bucket));
        let is_free =
            |bucket: &u8| others.iter().all(|other| !other.owned_buckets().contains(bucket));
        let mut buckets: Vec<_> = earlier.iter().copied().chain(further).filter(is_free).collect();
        if buckets.len() < count {
            return Err(ShareTaken { free_percent: buckets.len() });
        }
        buckets.truncate(count);
        Ok(buckets)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(percent: u8) -> VersionOrder {
        VersionOrder { share: Some(percent), ..VersionOrder::default() }
    }

    fn rooms_of(rule: &VersionRule) -> Vec<RoomId> {
        let rooms = (0..10_000).map(|number| format!("room-{number}").parse().unwrap());
        rooms.filter(|room| rule.owns(room)).collect()
    }

    #[test]
    fn a_share_has_its_part_of_the_rooms_and_keeps_them_as_it_grows() {
        let ten = VersionRule::default().after(&share(10), "v2", &[]).unwrap();
        let half = ten.after(&share(50), "v2", &[]).unwrap();

        assert!((900..1100).contains(&rooms_of(&ten).len()));
        assert!((4800..5200).contains(&rooms_of(&half).len()));
        assert!(rooms_of(&ten).iter().all(|room| half.owns(room)));
        assert_eq!(half.after(&share(10), "v2", &[]).unwrap(), ten);
    }

    #[test]
    fn two_shares_never_overlap_and_together_stay_within_all_rooms() {
        let most = VersionRule::default().after(&share(90), "v1", &[]).unwrap();
        let rest = VersionRule::default().after(&share(10), "v2", &[&most]).unwrap();

        assert_eq!(rooms_of(&most).len() + rooms_of(&rest).len(), 10_000);
        assert!(rooms_of(&rest).iter().all(|room| !most.owns(room)));
        assert_eq!(rest.after(&share(11), "v2", &[&most]), Err(ShareTaken { free_percent: 10 }));
    }

    #[test]
    fn a_block_frees_the_share_and_only_a_new_share_or_an_order_lifts_it() {
        let block = VersionOrder { blocked: Some(true), ..VersionOrder::default() };
        let guard = VersionOrder { guard: Some(true), ..VersionOrder::default() };
        let canary = VersionRule::default().after(&share(10), "v2", &[]).unwrap();
        let blocked = canary.after(&block, "v2", &[]).unwrap();

        assert_eq!((blocked.percent(), rooms_of(&blocked).len()), (Some(10), 0));
        assert!(blocked.after(&guard, "v2", &[]).unwrap().blocked.is_some());
        assert_eq!(blocked.after(&share(10), "v2", &[]).unwrap(), canary);
    }

    #[test]
    fn a_rooms_bucket_is_the_same_in_every_release() {
        assert_eq!(["lobby", "room-1", "room-2"].map(bucket_of), [4, 27, 25]);
    }
}
