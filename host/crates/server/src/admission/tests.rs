use super::*;

const MIB: usize = 1 << 20;

fn admission() -> Arc<Admission> {
    Admission::new(Bounds { memory: 64 * MIB, max_request_size: 16 * MIB, max_calls_per_tenant: 1000 })
}

fn stage(room: &Room) -> Stage {
    lock(&room.admission.0).requests[&room.id].stage.clone()
}

fn has_room(room: &Room) -> bool {
    stage(room) == Stage::Arriving
}

/// Returns the calls that entered, and the request that had to wait.
fn fill(
    admission: &Arc<Admission>,
    size: usize,
    tenant: impl Fn(usize) -> String,
    now: Instant,
) -> (Vec<Room>, Room) {
    let mut rooms = Vec::new();
    loop {
        let room = admission.line_up(size);
        if !has_room(&room) {
            return (rooms, room);
        }
        assert!(room.enter_at(&tenant(rooms.len()), now));
        rooms.push(room);
    }
}

fn shed(rooms: &[Room]) -> Vec<usize> {
    (0..rooms.len()).filter(|&index| stage(&rooms[index]) == Stage::Shed).collect()
}

#[test]
fn a_large_request_waits_for_room_and_smaller_ones_go_first() {
    let admission = admission();
    let (mut inside, large) = fill(&admission, 16 * MIB, |_| "noisy".into(), Instant::now());
    assert!(has_room(&admission.line_up(300_000)));
    let (mut smaller_inside, smaller) = fill(&admission, 8 * MIB, |_| "noisy".into(), Instant::now());
    inside.pop();
    assert_eq!((has_room(&smaller), has_room(&large)), (true, false));
    inside.clear();
    smaller_inside.clear();
    assert!(has_room(&large));
    drop((large, smaller));
    assert_eq!(admission.used(), 0);
}

#[test]
fn the_tenant_that_holds_the_most_gives_up_its_newest_call() {
    let (admission, now) = (admission(), Instant::now());
    let (mut rooms, waiter) = fill(&admission, MIB, |n| if n < 40 { "noisy" } else { "other" }.into(), now);
    lock(&admission.0).shed_for(waiter.id, now + Duration::from_millis(900));
    assert!(shed(&rooms).is_empty());
    lock(&admission.0).shed_for(waiter.id, now + Duration::from_millis(1100));
    assert_eq!(shed(&rooms), [39]);
    rooms.remove(39);
    assert!(has_room(&waiter));
}

#[test]
fn a_tenants_only_call_is_shed_only_after_a_long_stay() {
    let (admission, now) = (admission(), Instant::now());
    let (rooms, waiter) = fill(&admission, MIB, |n| format!("team-{n}"), now);
    lock(&admission.0).shed_for(waiter.id, now + LONG_STAY / 2);
    assert!(shed(&rooms).is_empty());
    lock(&admission.0).shed_for(waiter.id, now + LONG_STAY);
    assert_eq!(shed(&rooms), [rooms.len() - 1]);
}

#[test]
fn the_line_is_bounded_and_loses_its_largest() {
    let admission = admission();
    let (_inside, _waiter) = fill(&admission, MIB, |n| format!("team-{n}"), Instant::now());
    let largest = admission.line_up(16 * MIB);
    let line: Vec<_> = (0..1000).map(|_| admission.line_up(2 * MIB)).collect();
    assert!(stage(&largest) == Stage::Refused && stage(&line[0]) == Stage::Waiting);
    assert!(lock(&admission.0).buffered <= 64 * MIB);
}

#[test]
fn a_tenant_with_too_many_calls_is_refused_alone() {
    let admission = Admission::new(Bounds { memory: MIB, max_request_size: 0, max_calls_per_tenant: 1 });
    let first = admission.line_up(0);
    assert!(
        first.enter("noisy") && !admission.line_up(0).enter("noisy") && admission.line_up(0).enter("quiet")
    );
    drop(first);
    assert!(admission.line_up(0).enter("noisy"));
}
