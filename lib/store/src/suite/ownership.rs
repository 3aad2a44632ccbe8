use super::*;

#[test]
fn a_room_has_one_owner_and_each_claim_raises_its_epoch() {
    let store = bench();
    let first = store.take("a", "r");
    assert_eq!((first.epoch, first.save_seq), (1, 0));
    assert_eq!(store.try_take("b", "r"), ClaimOutcome::Owned(instance("a")));

    assert!(store.put("a", Save { release: true, ..save("r", 1, 1, &[("k", "v")]) }));

    let second = store.take("b", "r");
    assert_eq!((second.epoch, second.save_seq, second.incarnation), (2, 1, first.incarnation));
    assert_eq!(store.text("r"), "k=v");
}

#[test]
fn claims_are_answered_in_the_order_in_which_they_were_asked() {
    let store = bench();
    store.take("b", "m");
    let requests = [("z", true), ("m", true), ("a", false)]
        .map(|(name, create)| ClaimRequest { room: room(name), create });

    let outcomes = store.claim(&instance("a"), &requests, NOW).unwrap();

    use ClaimOutcome::*;
    assert!(matches!(outcomes[..], [Claimed(_), Owned(_), Missing]), "{outcomes:?}");
}

#[test]
fn of_racing_claims_exactly_one_wins() {
    let bench = bench();
    let outcomes = race(&bench.testbed, 6, |store, number| {
        let name = format!("i{number}");
        store.add_instance(&name);
        Vec::from_iter((0..10).map(|at| store.try_take(&name, &format!("r{at}"))))
    });

    for at in 0..10 {
        let winners = outcomes.iter().filter(|all| matches!(all[at], ClaimOutcome::Claimed(_)));
        assert_eq!((winners.count(), bench.row(&format!("r{at}")).epoch), (1, 1));
    }
}

#[test]
fn a_save_of_another_owner_epoch_or_place_in_the_sequence_is_fenced() {
    let store = bench();
    store.take("a", "r");
    assert!(store.put("a", save("r", 1, 1, &[("k", "kept")])));
    store.revoke(&instance("a"), None).unwrap();
    assert!(!store.put("a", save("r", 1, 2, &[("k", "revoked")])));

    store.take("b", "r");
    for (saver, epoch, seq) in [("a", 1, 2), ("a", 2, 2), ("b", 1, 2), ("b", 2, 3)] {
        assert!(!store.put(saver, save("r", epoch, seq, &[("k", "stale")])));
    }
    assert_eq!(store.text("r"), "k=kept");
}

#[test]
fn a_call_that_is_repeated_after_a_lost_reply_does_no_harm() {
    let store = bench();
    store.add_instance("a");
    store.take("a", "r");
    let epoch = store.take("a", "r").epoch;
    let first = Save { log: vec!["line".into()], ..save("r", epoch, 1, &[("k", "v")]) };
    let last = Save { release: true, ..save("r", epoch, 2, &[]) };

    for save in [first.clone(), first, last.clone(), last] {
        assert!(store.put("a", save));
    }

    assert_eq!(
        (store.count("saves"), store.count("room_logs"), store.row("r").owner),
        (2, 1, None)
    );
}

#[test]
fn one_refusal_in_a_group_fails_no_other_save() {
    let store = bench();
    let names: Vec<_> = (0..700).rev().map(|number| format!("r{number}")).collect();
    let requests: Vec<_> =
        names.iter().map(|name| ClaimRequest { room: room(name), create: true }).collect();
    store.claim(&instance("a"), &requests, NOW).unwrap();
    store.delete_room(&room(&names[3])).unwrap();

    let saves: Vec<_> = names.iter().map(|name| save(name, 1, 1, &[("k", name)])).collect();
    let outcomes = with_retries(|| store.save(&instance("a"), &saves, NOW));

    let fenced =
        outcomes.iter().enumerate().filter(|(_, outcome)| **outcome == SaveOutcome::Fenced);
    assert_eq!(Vec::from_iter(fenced.map(|(at, _)| at)), [3]);
    assert_eq!(
        [&names[2], &names[3], &names[699]].map(|name| store.text(name)),
        ["k=r697", "", "k=r0"]
    );
}

#[test]
fn giving_up_a_room_needs_its_epoch() {
    let store = bench();
    store.take("a", "r");
    store.abandon(&[(room("r"), 7)]).unwrap();
    assert_eq!(store.row("r").owner, Some(instance("a")));
    store.abandon(&[(room("r"), 1)]).unwrap();
    assert_eq!(store.row("r").owner, None);
}

#[test]
fn claims_saves_and_revocations_in_any_order_neither_deadlock_nor_lose_a_save() {
    let bench = bench();
    let names = ["a", "B", "c", "D", "_e", "-f"];
    let acknowledged = race(&bench.testbed, 4, |store, number| {
        let mut random = fastrand::Rng::with_seed(number as u64);
        let mut durable = Vec::new();
        for round in 0..25 {
            let name = format!("i{number}-{round}");
            store.add_instance(&name);
            let mut requests = names.map(|name| ClaimRequest { room: room(name), create: true });
            random.shuffle(&mut requests);
            let outcomes = with_retries(|| store.claim(&instance(&name), &requests, NOW));
            let saves = requests.iter().zip(outcomes).filter_map(|(request, outcome)| {
                let ClaimOutcome::Claimed(claim) = outcome else { return None };
                Some(save(request.room.as_str(), claim.epoch, claim.save_seq + 1, &[(&name, "x")]))
            });
            let saves: Vec<_> = saves.collect();
            let outcomes = with_retries(|| store.save(&instance(&name), &saves, NOW));
            let kept = saves
                .into_iter()
                .zip(outcomes)
                .filter(|(_, outcome)| *outcome != SaveOutcome::Fenced);
            durable.extend(kept.map(|(save, _)| (save.room, name.clone())));

            let blamed = names[random.usize(..names.len())];
            with_retries(|| store.fold(&room(blamed)));
            // Long ago, so that no quarantine is still in force.
            let victim = store.row(blamed).owner.map_or(name.clone(), |owner| owner.to_string());
            for dead in [victim, name] {
                with_retries(|| {
                    store.revoke(&instance(&dead), Some(&death(&dead, 1, Some(blamed))))
                });
            }
        }
        durable
    })
    .concat();

    assert!(!acknowledged.is_empty());
    for (room, key) in &acknowledged {
        assert!(bench.load(room).unwrap().contains_key(key.as_bytes()), "{room} lost {key}");
    }
    assert!(names.iter().all(|name| bench.row(name).owner.is_none()));
}
