use super::*;

#[test]
fn many_processes_may_make_one_store_at_once() {
    let testbed = &Testbed::new();
    let start = &Barrier::new(8);
    std::thread::scope(|scope| {
        for number in 0..8 {
            scope.spawn(move || {
                start.wait();
                testbed.open().add_instance(&format!("i{number}"));
            });
        }
    });
    assert_eq!(testbed.open().roster().unwrap().len(), 8);
}

#[test]
fn a_newer_schema_is_used_while_it_allows_this_reader_and_then_refused_by_name() {
    let store = bench();
    store.sql("UPDATE meta SET value = 99 WHERE key = 'schema_version'");
    store.sql("ALTER TABLE rooms ADD COLUMN later BIGINT NOT NULL DEFAULT 0");
    store.testbed.open().take("a", "r");
    assert_eq!(store.count("meta WHERE key = 'schema_version' AND value = 99"), 1);

    store.sql("UPDATE meta SET value = 99 WHERE key = 'oldest_reader'");

    let error = Store::open(&store.testbed.url, "game").err().unwrap();
    assert!(
        matches!(&error, StoreError::Unusable(cause) if cause.contains("schema version 99")),
        "{error}"
    );
}

#[test]
fn a_room_in_a_newer_format_is_declined_and_left_as_it_is() {
    let store = bench();
    store.take("a", "r");
    store.sql("UPDATE rooms SET format = 99, owner = ''");
    assert_eq!(store.try_take("b", "r"), ClaimOutcome::TooNew(99));
    assert_eq!((store.row("r").epoch, store.row("r").owner), (1, None));
}

#[test]
fn a_transaction_that_fails_halfway_changes_nothing_and_the_store_goes_on() {
    let store = bench();
    for _ in 0..20 {
        let failed = store.transact(Access::Durable, |tx| {
            tx.execute("DELETE FROM instances", &[])?;
            tx.execute("DELETE FROM no_such_table", &[])
        });
        assert!(failed.is_err());
    }
    assert_eq!(store.roster().unwrap().len(), 2);
}

#[test]
fn an_unknown_kind_of_url_is_refused_without_being_quoted() {
    let url = StoreUrl::new("mysql://ann:hunter2@db/games");
    let error = Store::open(&url, "game").err().unwrap().to_string();
    assert!(error.contains("mysql://") && !error.contains("hunter2"), "{error}");
}
