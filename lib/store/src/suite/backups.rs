use super::*;

/// Rooms with more records, saves and lines than one page holds.
fn fill(store: &Store, value: &str) {
    store.add_instance("a");
    for name in ["r", "S"] {
        store.take("a", name);
        let keys: Vec<_> =
            (0..300).map(|number| format!("k{number}")).chain([String::new()]).collect();
        let writes: Vec<_> = keys.iter().map(|key| (&**key, value)).collect();
        store.put("a", Save { log: keys.clone(), ..save(name, 1, 1, &writes) });
        store.fold(&room(name)).unwrap();
        for seq in 2..12 {
            assert!(store.put("a", save(name, 1, seq, &[(&keys[seq as usize], "")])));
        }
    }
}

fn back_up(store: &Store, only: Option<&str>) -> Vec<u8> {
    let mut file = Vec::new();
    let contents = store.back_up(only, &mut file).unwrap();
    assert_eq!(check_backup(&*file).unwrap(), contents);
    file
}

fn snapshot(store: &Store) -> impl PartialEq + std::fmt::Debug + use<> {
    ["r", "S"].map(|name| {
        (store.text(name), store.room_log(&room(name), 0, 999).unwrap(), store.row(name).bytes)
    })
}

#[test]
fn a_backup_moves_every_game_to_sqlite_and_back() {
    let store = bench();
    let between = Store::in_memory("game").unwrap();
    let last = bench();
    fill(&store, "ours");
    fill(&store.for_app("other"), "theirs");

    between.restore(&*back_up(&store, None), None, false, NOW).unwrap();
    let contents = last.restore(&*back_up(&between, None), None, false, NOW).unwrap();

    assert_eq!(contents, [("game".into(), 2), ("other".into(), 2)].into());
    assert_eq!(snapshot(&last), snapshot(&store));
    assert_eq!(snapshot(&last.for_app("other")), snapshot(&store.for_app("other")));
    let claim = last.take("b", "r");
    assert!(claim.epoch > 2 && last.put("b", save("r", claim.epoch, 12, &[("k0", "new")])));
}

#[test]
fn a_restore_fences_owners_changes_incarnations_and_deletes_later_rooms_of_its_game_only() {
    let store = bench();
    let other = store.for_app("other");
    fill(&store, "v");
    fill(&other, "v");
    let file = back_up(&store, None);
    let before = snapshot(&store);
    let [.., old] = [(); 5].map(|()| store.take("a", "r"));
    store.put("a", save("r", old.epoch, 12, &[("later", "v")]));
    store.take("a", "later");
    store.delete_room(&room("S")).unwrap();
    assert!(matches!(store.restore(&*file, None, false, NOW), Err(BackupError::Occupied(_))));
    assert!(matches!(
        store.restore(&*file, Some("gmae"), true, NOW),
        Err(BackupError::NoSuchGame(_))
    ));

    store.restore(&*file, Some("game"), true, NOW).unwrap();

    assert!((11..14).all(|seq| !store.put("a", save("r", old.epoch, seq, &[("stale", "v")]))));
    assert_eq!((snapshot(&store), store.room(&room("later")).unwrap()), (before, None));
    let new = store.take("b", "r");
    assert!(new.epoch > old.epoch && new.incarnation != old.incarnation);
    assert!(other.put("a", save("r", 1, 12, &[])));
}

#[test]
fn a_damaged_or_newer_backup_changes_nothing() {
    let store = bench();
    store.take("a", "r");
    store.put("a", save("r", 1, 1, &[("k", "old")]));
    let file = back_up(&store, Some("game"));
    store.sql("UPDATE rooms SET format = 99");
    let newer = back_up(&store, None);
    store.put("a", save("r", 1, 2, &[("k", "new")]));

    let flipped = |at: usize| {
        Vec::from_iter(file.iter().enumerate().map(|(i, byte)| byte ^ u8::from(i == at)))
    };
    let damaged = (0..file.len()).flat_map(|at| [flipped(at), file[..at].to_vec()]);
    for (number, bad) in damaged.chain([file.repeat(2)]).enumerate() {
        assert!(check_backup(&*bad).is_err(), "variant {number}");
        if number % 16 == 0 || bad.len() == file.len() - 1 {
            assert!(store.restore(&*bad, None, true, NOW).is_err(), "variant {number}");
        }
    }
    assert!(matches!(
        store.restore(&*newer, None, true, NOW),
        Err(BackupError::TooNew { format: 99, .. })
    ));

    assert_eq!((&*store.text("r"), store.row("r").epoch), ("k=new", 1));
    assert!(store.put("a", save("r", 1, 3, &[])));
}

/// Between any two of its writes, both rooms are saved and one is folded.
struct InterleavingWriter<'a> {
    store: &'a Store,
    seq: u64,
    file: Vec<u8>,
}

impl std::io::Write for InterleavingWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.seq += 1;
        for name in ["p", "q"] {
            assert!(self.store.put("a", save(name, 1, self.seq, &[(&self.seq.to_string(), "v")])));
        }
        with_retries(|| self.store.fold(&room("q")));
        assert!(self.seq < 500, "the backup follows the saves");
        self.file.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_backup_is_of_one_moment_and_holds_up_no_save() {
    let store = bench();
    let copy = Store::in_memory("game").unwrap();
    for name in ["p", "q"] {
        store.take("a", name);
        assert!(store.put("a", save(name, 1, 1, &[("1", "v")])));
    }
    let mut writer = InterleavingWriter { store: &store.testbed.open(), seq: 1, file: Vec::new() };

    store.back_up(None, &mut writer).unwrap();

    copy.restore(&*writer.file, None, false, NOW).unwrap();
    assert_eq!(copy.text("p"), copy.text("q"));
    assert!(!copy.text("p").is_empty() && copy.text("p") != store.text("p"));
}
