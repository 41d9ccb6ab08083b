//! Every function that a guest can call. None writes, holds up a thread or moves more than 1 MiB.

use std::time::UNIX_EPOCH;

use bytes::Bytes;
use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Result, StoreContextMut, ensure, format_err};
use wasmtime_wasi::p2::bindings::random::random::Host as _;

use crate::Inputs;
use crate::bindings::wasi::clocks::wall_clock;
use crate::bindings::wasi::random::random;
use crate::context::EvalContext;
use crate::sandbox::MAX_TRANSFER;
use crate::state::State;

type Store<'a> = StoreContextMut<'a, State>;

pub(crate) fn add_to_linker(linker: &mut Linker<State>) -> Result<()> {
    wall_clock::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    random::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;

    // Linked by hand, because the generated trait would have `read` copy its bytes twice.
    let mut call = linker.instance("function-kcl:evaluator/call")?;
    call.func_wrap("read", |store: Store<'_>, (index, offset, length): (u32, u32, u32)| {
        Ok((read(&store.data().inputs, index, offset as usize, length as usize)?,))
    })?;
    call.func_wrap("find-option", |mut store: Store<'_>, (name,): (String,)| {
        let (context, inputs) = store.data_mut().evaluation()?;
        Ok((context.find_option(name, inputs),))
    })?;
    call.func_wrap("find-file", |mut store: Store<'_>, (path,): (String,)| {
        let (context, inputs) = store.data_mut().evaluation()?;
        Ok((context.find_file(&path, inputs)?,))
    })?;
    call.func_wrap("list-directory", |mut store: Store<'_>, (path, skip): (String, u32)| {
        Ok((store.data_mut().evaluation()?.0.list_directory(&path, skip)?,))
    })?;
    call.func_wrap("locate", |mut store: Store<'_>, (unit, file): (u32, u32)| {
        Ok((store.data_mut().evaluation()?.0.locate(unit, file)?,))
    })?;
    call.func_wrap("log", |mut store: Store<'_>, (text,): (String,)| {
        store.data_mut().evaluation()?;
        ensure!(text.len() <= MAX_TRANSFER, "it logged more than 1 MiB at once");
        Ok((store.data().meter.print(&text),))
    })
}

fn read(inputs: &Inputs, index: u32, offset: usize, length: usize) -> Result<Bytes> {
    ensure!(length <= MAX_TRANSFER, "it read more than 1 MiB at once");
    inputs.read(index, offset..offset + length).ok_or_else(|| format_err!("it read outside its inputs"))
}

impl State {
    fn evaluation(&mut self) -> Result<(&mut EvalContext, &mut Inputs)> {
        let context = self.context.as_mut();
        let context = context.ok_or_else(|| format_err!("it looked beyond its source while compiling"))?;
        Ok((context, &mut self.inputs))
    }
}

impl wall_clock::Host for State {
    fn now(&mut self) -> Result<wall_clock::Datetime> {
        let now = self.evaluation()?.0.time.duration_since(UNIX_EPOCH).unwrap_or_default();
        Ok(wall_clock::Datetime { seconds: now.as_secs(), nanoseconds: now.subsec_nanos() })
    }
}

impl random::Host for State {
    fn get_random_u64(&mut self) -> Result<u64> {
        self.evaluation()?.0.random.get_or_insert_default().get_random_u64()
    }
}
