//! Runs parsers and decoders in a tenant's turns, on memory that is reserved first.

use std::cell::RefCell;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fkw_program::Size;
use fkw_scheduler::{Budget, Lease, Reservation, Slot, TooLarge, Turns, blocking, checkpoint};

use crate::Limits;
use crate::error::{Error, Result};
use crate::meter::{Account, Meter};
use crate::package::Syntax;

/// A longer text could take more than a turn to parse, so it gets a thread.
const MAX_INLINE_BYTES: usize = 4 << 10;
/// A reservation that grows does so in steps, since each one locks the budget.
const STEP_BYTES: usize = 256 << 10;

/// One attempt to load a source. It is dropped and started again when lighter work needs its room.
#[derive(Clone)]
pub(crate) struct Work {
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
        if length > MAX_INLINE_BYTES {
            return self.decode(move |meter| meter.reserve(memory).and_then(|()| parse())).await;
        }
        checkpoint().await;
        let reservation = self.reserve(memory).await?;
        Ok((parse()?, reservation))
    }
}

/// As [`Work::parse`], for a manifest or a settings file.
pub(crate) async fn parse<T: Send + 'static>(
    budget: &Budget,
    limits: Limits,
    syntax: Syntax,
    length: usize,
    parse: impl FnOnce() -> Result<T> + Clone + Send + 'static,
) -> Result<T> {
    let slot = if length > MAX_INLINE_BYTES { Slot::Download } else { Slot::None };
    let attempt = move |lease| {
        let parse = parse.clone();
        async move { Ok(Work { lease, limits }.parse(length, length * syntax.growth(), parse).await?.0) }
    };
    budget.run(slot, attempt).await
}

/// Makes `reservation` cover `bytes`.
pub(crate) async fn grow(reservation: &mut Reservation, bytes: usize) -> Result<()> {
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
