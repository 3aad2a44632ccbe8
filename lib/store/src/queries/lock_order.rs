//! Puts a batch in the order in which its rooms' rows must be locked.

use wire::RoomId;

use crate::error::StoreError;

/// Hands `work` the items sorted by room, and gives its results in the items' own order.
pub(super) fn in_lock_order<T, R>(
    items: &[T],
    room_of: impl Fn(&T) -> &RoomId,
    work: impl FnOnce(&[&T]) -> Result<Vec<R>, StoreError>,
) -> Result<Vec<R>, StoreError> {
    let mut indices: Vec<usize> = (0..items.len()).collect();
    indices.sort_by_key(|&index| room_of(&items[index]).as_str());
    let sorted: Vec<&T> = indices.iter().map(|&index| &items[index]).collect();

    let results = work(&sorted)?;
    assert_eq!(results.len(), items.len(), "each item of a batch has one result");

    let mut indexed: Vec<(usize, R)> = indices.into_iter().zip(results).collect();
    indexed.sort_by_key(|(index, _)| *index);
    Ok(indexed.into_iter().map(|(_, result)| result).collect())
}
