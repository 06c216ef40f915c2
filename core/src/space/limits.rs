//! The shapes that a kernel can be given.

/// The sizes that a kernel's scratch and value leave room for. See [`limits`](crate::limits()).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most members in a team.
    pub largest_team: usize,
    /// The size of a team whose size is left automatic.
    pub recommended_team: usize,
    /// The greatest product of a tile's lengths. The CPU has no such limit.
    pub largest_tile: usize,
}
