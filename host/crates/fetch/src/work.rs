//! Runs parsers and decoders in a tenant's turns, on memory that is reserved first.

use std::cell::RefCell;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fkw_program::Size;
use fkw_scheduler::{Budget, Lease, Reservation, Slot, TooLarge, Turns, blocking, checkpoint};
use tokio::sync::Semaphore;

use crate::Limits;
use crate::error::{Error, Result};
use crate::meter::{Account, Meter};

/// A longer text could take more than a turn to parse, so it gets a thread.
const MAX_INLINE_BYTES: usize = 4 << 10;
/// A reservation that grows does so in steps, since each one locks the budget.
const STEP_BYTES: usize = 256 << 10;

/// A parser has no checkpoints, so its thread runs on beside the workers and competes for their cores.
static PARSER_THREADS: Semaphore = Semaphore::const_new(2);

/// One attempt to load a source. It is dropped and started again when lighter work needs its room.
#[derive(Clone)]
pub struct Work {
    pub lease: Lease,
    pub limits: Limits,
}

impl Work {
    pub async fn reserve(&self, bytes: usize) -> Result<Reservation> {
        Ok(self.lease.reserve(bytes).await?)
    }

    /// Runs a synchronous reader. The reservation covers all that it asked its meter for.
    pub async fn decode<T: Send + 'static>(
        &self,
        decode: impl FnOnce(&Meter<'_>) -> Result<T> + Send + 'static,
    ) -> Result<(T, Reservation)> {
        // The thread keeps the slot until it has ended.
        let Self { lease, limits } = self.clone();
        let decoded = blocking(move |turns| {
            let account = Reserver { turns, held: RefCell::new((lease.reservation(), 0)) };
            // A decoder that panics on a hostile archive costs that source alone.
            let value = catch_unwind(AssertUnwindSafe(|| decode(&Meter::new(limits, &account))));
            Ok((
                value.map_err(|_| Error::invalid("reading it stopped unexpectedly"))??,
                account.held.into_inner().0,
            ))
        });
        decoded.await.map_err(stopped)?
    }

    /// Runs a parser that has no checkpoints, and needs up to `memory` bytes for a text of `length`.
    pub async fn parse<T: Send + 'static>(
        &self,
        length: usize,
        memory: usize,
        parse: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<(T, Reservation)> {
        checkpoint().await;
        let reservation = self.reserve(memory).await?;
        if length <= MAX_INLINE_BYTES {
            return Ok((parse()?, reservation));
        }
        let permit = PARSER_THREADS.acquire().await;
        Ok(self.decode(move |_| (parse().map(|parsed| (parsed, reservation)), permit).0).await?.0)
    }

    /// As [`Work::parse`], under a lease of its own.
    pub async fn parse_alone<T: Send + 'static>(
        budget: &Budget,
        length: usize,
        memory: usize,
        parse: impl FnOnce() -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let slot = if length > MAX_INLINE_BYTES { Slot::Download } else { Slot::None };
        let attempt = move |lease| {
            let (work, parse) = (Work { lease, limits: Limits::default() }, parse.clone());
            async move { Ok(work.parse(length, memory, parse).await?.0) }
        };
        budget.run(slot, attempt).await
    }
}

/// Makes `reservation` cover `bytes`.
pub async fn grow(reservation: &mut Reservation, bytes: usize) -> Result<()> {
    if bytes > reservation.size() {
        reservation.resize(bytes.saturating_add(STEP_BYTES)).await?;
    }
    Ok(())
}

struct Reserver<'a> {
    turns: &'a Turns,
    /// With the bytes that are in use.
    held: RefCell<(Reservation, usize)>,
}

impl Account for Reserver<'_> {
    fn reserve(&self, bytes: usize) -> Result<()> {
        let (reservation, used) = &mut *self.held.borrow_mut();
        *used = used.saturating_add(bytes);
        self.turns.block_on(grow(reservation, *used)).map_err(stopped)?
    }

    fn checkpoint(&self) -> Result<()> {
        self.turns.checkpoint().map_err(stopped)
    }
}

fn stopped(cause: io::Error) -> Error {
    Error::unavailable(format!("cannot read it: {cause}"))
}

impl From<TooLarge> for Error {
    fn from(TooLarge { limit }: TooLarge) -> Self {
        Self::limit(format!("reading it needs more than {}, a part of --memory-budget", Size(limit)))
    }
}
