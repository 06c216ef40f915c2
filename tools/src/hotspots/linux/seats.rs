//! What each thread is working for, kept where the signal handler and the watcher can read it.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};

use crossbeam_utils::CachePadded;
use granum_tools_api::Path;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::system::{self, ThreadId};
use crate::format::Teamwork;

/// The most threads that are sampled at a time.
const SEATS: usize = 4096;

/// How a thread belongs to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Duty {
    /// It is in a region, or outside all labels.
    Region,
    /// It has begun a kernel, and hands out its work or waits for it.
    Lead,
    /// It does a kernel's work.
    Work,
    /// It is entering the path for the first time.
    Entry,
}

/// A path and a duty, in one word. 0 is outside all labels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Post(u32);

impl Post {
    pub(super) fn new(path: Path, duty: Duty) -> Self {
        Self((path.index() as u32) << 2 | duty as u32)
    }

    /// The path's index.
    pub(super) fn path(self) -> usize {
        (self.0 >> 2) as usize
    }

    pub(super) fn duty(self) -> Duty {
        [Duty::Region, Duty::Lead, Duty::Work, Duty::Entry][self.0 as usize & 3]
    }
}

/// A thread's place in the table. It passes to another once that thread has ended.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seat(usize);

#[derive(Default)]
struct Record {
    post: AtomicU32,
    /// The dispatch of which the thread last did a share.
    launch: AtomicU64,
    book: Mutex<Book>,
}

#[derive(Default)]
struct Book {
    /// What the thread has entered, each with the number that tells it from others of its path.
    open: Vec<(Path, u64, Post)>,
    teams: FxHashMap<Path, Teamwork>,
}

static RECORDS: [OnceLock<Box<CachePadded<Record>>>; SEATS] = [const { OnceLock::new() }; SEATS];

/// The kernel that threads with no post of their own may be working for.
static FOR_ALL: CachePadded<AtomicU32> = CachePadded::new(AtomicU32::new(0));

#[derive(Default)]
struct Table {
    taken: FxHashMap<ThreadId, Seat>,
    free: Vec<Seat>,
}

static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);

impl Seat {
    /// The seat of a thread, unless all are taken.
    pub(super) fn of(thread: ThreadId) -> Option<Self> {
        let Table { taken, free } = &mut *TABLE.lock();
        let new = || free.pop().unwrap_or(Self(taken.len()));
        let seat = taken.get(&thread).copied().unwrap_or_else(new);
        RECORDS.get(seat.0)?.get_or_init(Box::default);
        taken.insert(thread, seat);
        Some(seat)
    }

    #[inline]
    pub(super) fn mine() -> Option<Self> {
        thread_local!(static MINE: Cell<Option<Seat>> = const { Cell::new(None) });
        if MINE.get().is_none() {
            MINE.set(Self::of(system::this_thread()));
        }
        MINE.get()
    }

    /// A number above 0, for a hook's id or a signal's value.
    pub(super) fn id(self) -> u64 {
        self.0 as u64 + 1
    }

    /// This takes no lock, and so may be called in a signal handler.
    pub(super) fn with_id(id: u64) -> Option<Self> {
        let index = (id as usize).checked_sub(1)?;
        RECORDS.get(index)?.get().map(|_| Self(index))
    }

    fn record(self) -> &'static Record {
        RECORDS[self.0].get().expect("a seat has its record")
    }

    /// The thread's own post, and that of [`open_for_all`]. This takes no lock.
    pub(super) fn posts(self) -> [Post; 2] {
        [&self.record().post, &FOR_ALL].map(|post| Post(post.load(Relaxed)))
    }

    /// Gives the thread a `post` until it leaves, and says whether the path is new to this seat.
    #[inline]
    pub(super) fn enter(self, path: Path, number: u64, post: Option<Post>) -> bool {
        let (record, mut is_new) = (self.record(), false);
        let mut book = record.book.lock();
        book.teams.entry(path).or_insert_with(|| {
            is_new = true;
            Teamwork::default()
        });
        if let Some(post) = post {
            book.open.push((path, number, post));
            record.post.store(post.0, Relaxed);
        }
        is_new
    }

    /// Ends what [`enter`](Self::enter) began, in any order and on any thread.
    #[inline]
    pub(super) fn leave(self, path: Path, number: u64, count: impl FnOnce(&mut Teamwork)) {
        let record = self.record();
        let Book { open, teams } = &mut *record.book.lock();
        if let Some(at) = open.iter().rposition(|it| (it.0, it.1) == (path, number)) {
            open.remove(at);
            record.post.store(open.last().map_or(0, |it| it.2.0), Relaxed);
        }
        count(teams.entry(path).or_default());
    }

    /// Whether this is the thread's first share of a dispatch.
    pub(super) fn takes_up(self, launch: u64) -> bool {
        let is_first = self.record().launch.load(Relaxed) != launch;
        self.record().launch.store(launch, Relaxed);
        is_first
    }
}

/// Frees the seats of the threads that are not `alive`.
pub(super) fn vacate(alive: impl Fn(ThreadId) -> bool) {
    let Table { taken, free } = &mut *TABLE.lock();
    for (_, seat) in taken.extract_if(|&thread, _| !alive(thread)) {
        seat.record().book.lock().open.clear();
        seat.record().post.store(0, Relaxed);
        free.push(seat);
    }
}

fn records() -> impl Iterator<Item = &'static Record> {
    RECORDS.iter().map_while(OnceLock::get).map(|it| &***it)
}

/// Forgets what an earlier sampler saw.
pub(super) fn clear() {
    FOR_ALL.store(0, Relaxed);
    for record in records() {
        *record.book.lock() = Book::default();
        record.post.store(0, Relaxed);
    }
}

/// Every path that has been entered, with the sums over all threads.
pub(super) fn teams() -> FxHashMap<Path, Teamwork> {
    let mut all = FxHashMap::<_, Teamwork>::default();
    for record in records() {
        for (&path, team) in &record.book.lock().teams {
            all.entry(path).or_default().merge(team);
        }
    }
    all
}

/// Takes the workers of OpenMP and its kin to be working for this kernel.
pub(super) fn open_for_all(path: Path) {
    let post = Post::new(path, Duty::Work);
    _ = FOR_ALL.compare_exchange(0, post.0, Relaxed, Relaxed);
}

#[inline]
pub(super) fn close_for_all(path: Path) {
    if FOR_ALL.load(Relaxed) == Post::new(path, Duty::Work).0 {
        FOR_ALL.store(0, Relaxed);
    }
}
