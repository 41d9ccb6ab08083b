use super::*;
use crate::Owner;
use crate::current::SLICE;

/// One worker, and tasks that never end unless they are told to.
#[derive(Default)]
struct Model {
    queue: RunQueue,
    owners: Vec<Owner>,
    endless: Vec<bool>,
    turns: Vec<usize>,
}

impl Model {
    fn add(&mut self, tenant: &str, xr: &str, endless: bool) -> usize {
        let (owner, id) = (Owner::new(tenant, xr), self.owners.len());
        self.queue.push(&[&owner.tenant, &owner.xr], id as TaskId);
        self.owners.push(owner);
        self.endless.push(endless);
        self.turns.push(0);
        id
    }

    fn turn(&mut self) -> usize {
        let id = self.queue.pop().unwrap() as usize;
        let path = [&self.owners[id].tenant, &self.owners[id].xr];
        self.queue.charge(&path, SLICE);
        if self.endless[id] {
            self.queue.push(&path, id as TaskId);
        }
        self.turns[id] += 1;
        id
    }

    fn run(&mut self, turns: usize) {
        (0..turns).for_each(|_| _ = self.turn());
    }
}

#[test]
fn tenants_share_equally_and_so_do_the_xrs_of_one_tenant() {
    let mut model = Model::default();
    for (tenant, xr) in [("a", "x"), ("b", "x"), ("b", "y"), ("b", "y")] {
        model.add(tenant, xr, true);
    }
    model.run(800);
    assert_eq!(model.turns, [400, 200, 100, 100]);
}

#[test]
fn a_newcomer_goes_before_every_busy_tenant_and_every_busy_xr_of_its_own() {
    let mut model = Model::default();
    (0..200).for_each(|n| _ = model.add(&format!("team-{n}"), "x", true));
    model.run(2050);
    let quiet = model.add("quiet", "x", false);
    assert_eq!(model.turn(), quiet);

    let mut model = Model::default();
    (0..200).for_each(|n| _ = model.add("team", &format!("xr-{n}"), true));
    model.run(2050);
    let quiet = model.add("team", "quiet", false);
    assert_eq!(model.turn(), quiet);
}

#[test]
fn idleness_earns_no_more_than_the_credit() {
    let mut model = Model::default();
    let busy = model.add("busy", "x", true);
    model.run(1000);
    model.add("late", "x", true);
    model.run(100);
    assert!(model.turns[busy] >= 1046, "{:?}", model.turns);
}

#[test]
fn a_stream_of_newcomers_starves_nobody_and_leaves_few_accounts() {
    let mut model = Model::default();
    let busy = model.add("busy", "x", true);
    for n in 0..10_000 {
        let new = model.add(&format!("team-{n}"), "x", false);
        while model.turn() != new {}
    }
    assert!(model.turns[busy] > 2000, "{}", model.turns[busy]);
    assert!(model.queue.accounts.len() < 100, "{}", model.queue.accounts.len());
}

#[test]
fn a_removed_task_gets_no_turn() {
    let mut model = Model::default();
    let (gone, kept) = (model.add("a", "x", false), model.add("b", "x", false));
    model.queue.remove(&[&"a".into(), &"x".into()], gone as TaskId);
    assert_eq!((model.turn(), model.queue.is_empty()), (kept, true));
}
