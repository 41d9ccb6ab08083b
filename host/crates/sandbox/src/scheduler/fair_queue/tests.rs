//! Seeded simulations of one worker.

use fastrand::Rng;

use super::*;

const SEEDS: u64 = 50;
const MAX_SLICE: Duration = Duration::from_millis(2);

/// A task is its tenant's number and its own.
type Task = (usize, usize);

fn tenant(number: usize) -> Tenant {
    number.to_string().into()
}

fn slice(random: &mut Rng) -> Duration {
    Duration::from_micros(random.u64(50..=MAX_SLICE.as_micros() as u64))
}

/// Tenants from 0, each with between 1 and 40 endless tasks.
fn busy_queue(random: &mut Rng, tenants: usize) -> FairQueue<Task> {
    let mut queue = FairQueue::new(64, 4);
    for number in 0..tenants {
        (0..random.usize(1..=40)).for_each(|task| queue.submit(&tenant(number), (number, task)));
    }
    queue
}

/// Gives one turn, to a task that then ends or wants another.
fn turn(queue: &mut FairQueue<Task>, time: Duration, ends: impl Fn(Task) -> bool) -> Task {
    let task = queue.next().expect("a task is in line");
    let owner = tenant(task.0);
    queue.charge(&owner, time);
    if ends(task) {
        queue.release(&owner)
    } else {
        queue.resume(&owner, task)
    }
    task
}

#[test]
fn busy_tenants_get_equal_time_however_many_tasks_they_have() {
    for seed in 0..SEEDS {
        let mut random = Rng::with_seed(seed);
        let mut used = vec![Duration::ZERO; random.usize(2..10)];
        let mut queue = busy_queue(&mut random, used.len());
        for _ in 0..1000 {
            let time = slice(&mut random);
            used[turn(&mut queue, time, |_| false).0] += time;
            let spread = *used.iter().max().unwrap() - *used.iter().min().unwrap();
            assert!(spread <= MAX_SLICE, "seed {seed}: {used:?}");
        }
    }
}

#[test]
fn a_quiet_tenant_is_next_at_first_and_nearly_always_after() {
    const QUIET: usize = 100;
    for seed in 0..SEEDS {
        let mut random = Rng::with_seed(seed);
        let tenants = random.usize(1..12);
        let mut queue = busy_queue(&mut random, tenants);
        let mut waits = Vec::new();
        for _ in 0..100 {
            for _ in 0..random.usize(12..24) {
                turn(&mut queue, slice(&mut random), |_| false);
            }
            queue.submit(&tenant(QUIET), (QUIET, 0));
            let turns = std::iter::repeat_with(|| turn(&mut queue, SLICE / 10, |task| task.0 == QUIET));
            waits.push(turns.take_while(|task| task.0 != QUIET).count());
        }
        assert!(waits[0] == 0 && waits.iter().sum::<usize>() < 25, "seed {seed}: {waits:?}");
    }
}

#[test]
fn arriving_late_earns_no_credit() {
    let mut random = Rng::with_seed(0);
    let mut queue = busy_queue(&mut random, 1);
    (0..1000).for_each(|_| _ = turn(&mut queue, MAX_SLICE, |_| false));
    queue.submit(&tenant(1), (1, 0));
    let late = (0..100).filter(|_| turn(&mut queue, MAX_SLICE, |_| false).0 == 1).count();
    assert!((49..=51).contains(&late), "{late}");
}

#[test]
fn a_stream_of_new_names_starves_nobody() {
    for seed in 0..SEEDS {
        let mut random = Rng::with_seed(seed);
        let mut queue = busy_queue(&mut random, 1);
        let mut names = 1..;
        names.by_ref().take(4).for_each(|name| queue.submit(&tenant(name), (name, 0)));
        let mut old_turns = 0;
        for name in names.take(1000) {
            match turn(&mut queue, slice(&mut random), |task| task.0 != 0) {
                (0, _) => old_turns += 1,
                _ => queue.submit(&tenant(name), (name, 0)),
            }
        }
        assert!(old_turns > 50, "seed {seed}: {old_turns} of 1000 turns, as one of five tenants");
    }
}

#[test]
fn seats_are_bounded_and_every_task_runs_or_is_withdrawn() {
    for seed in 0..SEEDS {
        let mut random = Rng::with_seed(seed);
        let (seats, per_tenant) = (random.usize(1..20), random.usize(1..6));
        let mut queue = FairQueue::new(seats, per_tenant);
        let (mut waiting, mut seated) = (Vec::<Task>::new(), Vec::<Task>::new());
        for step in 0.. {
            if step < 300 && random.bool() {
                let task = (random.usize(..6), step);
                queue.submit(&tenant(task.0), task);
                waiting.push(task);
            } else if !waiting.is_empty() && random.u8(..10) == 0 {
                let task = waiting.swap_remove(random.usize(..waiting.len()));
                queue.withdraw(&tenant(task.0), &task);
            } else if queue.has_turn() {
                let ends = random.u8(..4) == 0;
                let task = turn(&mut queue, slice(&mut random), |_| ends);
                if let Some(index) = waiting.iter().position(|&other| other == task) {
                    seated.push(waiting.swap_remove(index));
                }
                assert!(seated.contains(&task), "seed {seed}: a task ran after its end");
                assert!(seated.len() <= seats, "seed {seed}");
                assert!(seated.iter().filter(|other| other.0 == task.0).count() <= per_tenant, "seed {seed}");
                seated.retain(|&other| !ends || other != task);
            } else if step >= 300 {
                break;
            }
        }
        assert!(waiting.is_empty() && seated.is_empty(), "seed {seed}: a task never ran");
        assert!(
            queue.accounts.is_empty() && queue.line.is_empty() && queue.free_seats == seats,
            "seed {seed}"
        );
    }
}
