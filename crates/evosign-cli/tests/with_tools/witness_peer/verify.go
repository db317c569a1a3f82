package main

// Verifies what evosign wrote, by the standards and docs/witness-formats.md.

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"strconv"
	"strings"

	"filippo.io/torchwood"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// cosigner is a note.Verifier for a witness's Ed25519 cosignatures.
type cosigner struct {
	name string
	key  []byte // with the byte of its type
}

func newCosigner(vkey string) cosigner {
	parts := strings.SplitN(vkey, "+", 3)
	return cosigner{parts[0], must(base64.StdEncoding.DecodeString(parts[2]))}
}

func (c cosigner) Name() string { return c.name }

func (c cosigner) KeyHash() uint32 {
	hash := sha256.Sum256(append([]byte(c.name+"\n"), c.key...))
	return binary.BigEndian.Uint32(hash[:])
}

func (c cosigner) Verify(text, signature []byte) bool {
	message := fmt.Sprintf("cosignature/v1\ntime %d\n%s", binary.BigEndian.Uint64(signature), text)
	return ed25519.Verify(c.key[1:], []byte(message), signature[8:])
}

// openCheckpoint demands the signatures of both the log and the witness.
func openCheckpoint(signed, noteKey, witnessKey string) torchwood.Checkpoint {
	log := must(note.NewVerifier(noteKey))
	opened := must(note.Open([]byte(signed), note.VerifierList(log, newCosigner(witnessKey))))
	checkpoint := must(torchwood.ParseCheckpoint(opened.Text))
	demand(len(opened.Sigs) == 2 && checkpoint.Origin == log.Name() && checkpoint.Extension == "", signed)
	return checkpoint
}

func verifyCheckpoints(path, noteKey, witnessKey string) {
	firstLine := must(note.NewVerifier(noteKey)).Name() + "\n"
	for _, rest := range strings.Split(string(must(os.ReadFile(path))), firstLine)[1:] {
		fmt.Println(openCheckpoint(firstLine+rest, noteKey, witnessKey).N)
	}
}

func verifyReceipt(signature, noteKey, witnessKey string) {
	front, signed, _ := strings.Cut(string(must(os.ReadFile(signature+".tlog-proof"))), "\n\n")
	checkpoint, lines := openCheckpoint(signed, noteKey, witnessKey), strings.Split(front, "\n")
	demand(lines[0] == "c2sp.org/tlog-proof@v1", lines[0])
	extra := bytes.NewBuffer(must(base64.StdEncoding.DecodeString(strings.TrimPrefix(lines[1], "extra "))))
	period := must(strconv.ParseInt(strings.TrimPrefix(lines[2], "index "), 10, 64))
	keyID := must(hex.DecodeString(strings.TrimPrefix(checkpoint.Origin, "evosign/key/")))

	demand(must(extra.ReadByte()) == 1, "a newer extra")
	place, count := must(binary.ReadUvarint(extra)), must(binary.ReadUvarint(extra))
	root := leafOfSignature(signature, keyID)
	for last := count - 1; last > 0; place, last = place/2, last/2 {
		if place%2 == 1 {
			root = tlog.NodeHash(tlog.Hash(extra.Next(32)), root)
		} else if place < last {
			root = tlog.NodeHash(root, tlog.Hash(extra.Next(32)))
		}
	}
	leaf := tlog.RecordHash(tagged("witness-period", keyID, u64(uint64(period)), u64(count), root[:]))

	var path tlog.RecordProof
	for _, line := range lines[3:] {
		path = append(path, must(tlog.ParseHash(line)))
	}
	check(tlog.CheckRecord(path, checkpoint.N, checkpoint.Hash, period, leaf))
	fmt.Println(period)
}

func leafOfSignature(path string, keyID []byte) tlog.Hash {
	armored := strings.Split(string(must(os.ReadFile(path))), "-----")
	file := must(base64.StdEncoding.DecodeString(armored[2]))
	afterSized := func(start int) int { return start + 4 + int(binary.BigEndian.Uint32(file[start:])) }
	start := afterSized(1)
	end := afterSized(afterSized(start + 8 + 1 + 32))
	content, signature := sha256.Sum256(tagged("content", file[start:end])), file[end:]
	return tlog.RecordHash(tagged("file", keyID, signature[1:9], content[:], signature))
}

func tagged(name string, fields ...[]byte) []byte {
	return append([]byte("evosign/1/"+name+"\x00"), bytes.Join(fields, nil)...)
}

func u64(number uint64) []byte { return binary.BigEndian.AppendUint64(nil, number) }
