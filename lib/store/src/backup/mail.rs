//! The tables of mail and of the lobby, in a backup. They follow a game's last room, since a message may
//! outlive the room that has sent it.

use std::io::Write;

use super::dump::PAGE_ROWS;
use super::error::BackupError;
use super::file::{Entry, MailRow, MailTable, Writer};
use crate::database::{Param, Row, Transaction, params};
use crate::error::StoreError;

/// Which columns of a table a [`MailRow`] holds. These lists are part of the file's format.
struct Layout {
    name: &'static str,
    /// The first two order the rows, and tell any two of them apart.
    texts: &'static [&'static str],
    numbers: &'static [&'static str],
}

const TABLES: [MailTable; 4] =
    [MailTable::Lanes, MailTable::Mail, MailTable::Inbox, MailTable::Listings];

/// A lane's claim is left out, and the time at which it would lapse stands.
const fn layout(table: MailTable) -> Layout {
    match table {
        MailTable::Lanes => Layout {
            name: "lanes",
            texts: &["room", "lane", "destination", "error"],
            numbers: &["due_at", "failures", "messages", "bytes", "oldest_at"],
        },
        MailTable::Mail => Layout {
            name: "mail",
            texts: &["id", "room", "lane", "name", "error", "data"],
            numbers: &[
                "seq",
                "sent_at",
                "queued_at",
                "is_reply",
                "wants_reply",
                "failed_at",
                "bytes",
            ],
        },
        MailTable::Inbox => Layout {
            name: "inbox",
            texts: &["room", "key", "data"],
            numbers: &["expires_at", "status"],
        },
        MailTable::Listings => Layout {
            name: "listings",
            texts: &["room", "meta"],
            numbers: &["listed_at", "max_players"],
        },
    }
}

impl Layout {
    fn columns(&self) -> String {
        [self.texts, self.numbers].concat().join(", ")
    }

    fn read(&self, table: MailTable, mut row: Row) -> Result<MailRow, StoreError> {
        let texts = self.texts.iter().map(|_| row.text()).collect::<Result<_, _>>()?;
        let numbers = self.numbers.iter().map(|_| row.number()).collect::<Result<_, _>>()?;
        Ok(MailRow { table, texts, numbers })
    }
}

pub(super) fn has_rows(tx: &mut dyn Transaction, app: &str) -> Result<bool, StoreError> {
    for table in TABLES {
        let sql = format!("SELECT room FROM {} WHERE app = $1 LIMIT 1", layout(table).name);
        if tx.query_one(&sql, &params![app])?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(super) fn write_all(
    tx: &mut dyn Transaction,
    writer: &mut Writer<impl Write>,
    app: &str,
) -> Result<(), BackupError> {
    for table in TABLES {
        let layout = layout(table);
        let (name, columns, key) = (layout.name, layout.columns(), layout.texts[..2].join(", "));
        let sql = format!(
            "SELECT {columns} FROM {name} WHERE app = $1 AND ({key}) > ($2, $3) ORDER BY {key} LIMIT $4"
        );
        let mut last = [String::new(), String::new()];
        loop {
            let page = tx.query(&sql, &params![app, &last[0], &last[1], PAGE_ROWS])?;
            if page.is_empty() {
                break;
            }
            for row in page {
                let row = layout.read(table, row)?;
                last.clone_from_slice(&row.texts[..2]);
                writer.add(&Entry::Mail(row))?;
            }
        }
    }
    Ok(())
}

/// A restore takes back what rooms have decided since the backup, and so their messages too.
pub(super) fn clear(tx: &mut dyn Transaction, app: &str) -> Result<(), StoreError> {
    for table in TABLES {
        tx.execute(&format!("DELETE FROM {} WHERE app = $1", layout(table).name), &params![app])?;
    }
    Ok(())
}

pub(super) fn insert(
    tx: &mut dyn Transaction,
    app: &str,
    row: &MailRow,
) -> Result<(), BackupError> {
    let layout = layout(row.table);
    if (row.texts.len(), row.numbers.len()) != (layout.texts.len(), layout.numbers.len()) {
        return Err(BackupError::Damaged("an entry makes no sense"));
    }
    let mut params = params![app];
    params.extend(row.texts.iter().map(Param::from));
    params.extend(row.numbers.iter().copied().map(Param::from));
    let places: Vec<_> = (1..=params.len()).map(|number| format!("${number}")).collect();
    let (name, columns, places) = (layout.name, layout.columns(), places.join(", "));
    tx.execute(&format!("INSERT INTO {name} (app, {columns}) VALUES ({places})"), &params)?;
    Ok(())
}
