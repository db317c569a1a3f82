//! Lists of messages: one a line, or a table's column `message`. They are signed as UTF-8.

use crate::report::{row, to_csv};
use crate::sheet::{self, Sheet, Text};
use crate::{Error, Result};

const MAX_MESSAGES: usize = 100_000;

/// The messages, and what the user should know of how they were read.
pub(crate) fn read(name: &str, file: &[u8]) -> Result<(Vec<String>, Vec<String>)> {
    let Text { text, is_guessed } = Text::decode(file)?;
    let is_table = [".csv", ".tsv"].iter().any(|end| name.to_lowercase().ends_with(end));
    let (messages, titles) = match is_table {
        true => column(&text)?,
        false => {
            (text.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect(), 0)
        }
    };
    Error::check_range("the number of messages", messages.len(), MAX_MESSAGES)?;
    let remarks = [
        is_guessed.then(|| "read as Windows-1252 since the file is not Unicode".to_owned()),
        (titles > 0).then(|| format!("lines left out above the heading: {titles}")),
    ];
    Ok((messages, remarks.into_iter().flatten().collect()))
}

pub(crate) fn write(messages: &[String]) -> String {
    to_csv([row!["message"]].into_iter().chain(messages.iter().map(|message| row![message])))
}

/// Reads the messages from a table. Returns them with the number of title lines above the heading.
fn column(text: &str) -> Result<(Vec<String>, usize)> {
    // Match the whole cell, since a message may well read "Message (1)".
    let is_heading = |cell: &String| matches!(&*cell.trim().to_lowercase(), "message" | "messages");
    let (rows, at, width, titles) = match Sheet::under(text, |cells| cells.iter().any(is_heading)) {
        Some(sheet) if sheet.header.iter().filter(|cell| is_heading(cell)).count() > 1 => {
            return Err(Error::new("it has two columns for message"));
        }
        Some(Sheet { header, rows, titles, .. }) => {
            (rows, header.iter().position(is_heading), header.len(), titles)
        }
        None if [b';', b'\t'].iter().any(|delimiter| is_parted(text, *delimiter)) => {
            return Err(Error::new("it has several columns, and none is headed `message`"));
        }
        None => (sheet::rows(text, b','), Some(0), 1, 0),
    };
    if let Some(row) = rows.iter().find(|row| !row.is_quoted_well) {
        return Err(row.error("a quote does not end with its cell: double the quotes inside one, or name the file .txt to have whole lines"));
    }
    if let Some(row) = rows.iter().find(|row| row.cells.len() > width) {
        return Err(row.error("it has more cells than expected: head one column `message` and quote what holds a comma, or name the file .txt to have whole lines"));
    }
    let cells = rows.iter().map(|row| row.cell(at).to_owned());
    Ok((cells.filter(|cell| !cell.trim().is_empty()).collect(), titles))
}

fn is_parted(text: &str, delimiter: u8) -> bool {
    sheet::rows(text, delimiter).iter().any(|row| row.cells.len() > 1)
}

#[cfg(test)]
mod tests {
    use super::{read, write};

    #[test]
    fn a_list_reads_the_same_however_it_was_saved() {
        let expected = ["=1+1", "a, b; \"c\"", "10 € für Zoë", "'-x"];
        let lines = expected.join("\r\n") + "\r\n\r\n";
        let utf16: Vec<_> =
            format!("\u{feff}{lines}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let exported = write(&expected.map(str::to_owned));
        assert!(exported.starts_with("message\r\n'=1+1\r\n"));
        let table = "My \"list;;\n\nNo.;Message;Note\n1;=1+1;\n2;\"a, b; \"\"c\"\"\";x\n;;\n3;10 € für Zoë\n4;''-x";
        for (name, file) in [
            ("a.txt", lines.as_bytes()),
            ("a.txt", &utf16),
            ("a", &encoding_rs::WINDOWS_1252.encode(&lines).0),
            ("a.csv", exported.as_bytes()),
            ("A.CSV", table.as_bytes()),
        ] {
            assert_eq!(read(name, file).unwrap().0, expected, "{name}");
        }
    }

    #[test]
    fn a_message_that_is_like_a_heading_stays() {
        for list in [["hello", "Message!", "last"], ["Message (1)", "Message (2)", "b"]] {
            assert_eq!(read("a.csv", list.join("\n").as_bytes()).unwrap().0, list);
        }
        let list = ["a", "message", "b"].map(str::to_owned);
        assert_eq!(read("a.csv", write(&list).as_bytes()).unwrap(), (list.into(), vec![]));
        assert!(read("a.csv", b"a\nmessage\nb").unwrap().1[0].ends_with("heading: 1"));
    }

    #[test]
    fn what_is_unclear_is_refused() {
        for (file, cause) in [
            (&b"a;b\nc;d"[..], "several columns"),
            (b"message\n\none, two", "line 3"),
            (b"a\n\"b\nc", "line 2: a quote"),
            (b"\"Hi\" she said", "line 1: a quote"),
            (b"PK\x03\x04\0\0", "not text"),
            (b"message\n", "not 0"),
        ] {
            let error = read("a.csv", file).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
