package main

// Another project's log, and a load of many.

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"filippo.io/torchwood"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

var client = &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 100}}

type log struct {
	signer              note.Signer
	noteKey, witnessKey string
}

// tree has the hashes in tlog's order of storage.
type tree struct {
	size   int64
	hashes []tlog.Hash
}

// newLog gives the same key for the same number.
func newLog(number int, witnessKey string) log {
	origin := fmt.Sprintf("example.org/log/%d", number)
	seed := sha256.Sum256([]byte(origin))
	secret, noteKey, err := note.GenerateKey(bytes.NewReader(seed[:]), origin)
	check(err)
	return log{must(note.NewSigner(secret)), noteKey, witnessKey}
}

func (t tree) ReadHashes(places []int64) (hashes []tlog.Hash, _ error) {
	for _, place := range places {
		hashes = append(hashes, t.hashes[place])
	}
	return hashes, nil
}

// grown has one more leaf, a random one. It may share the memory behind t.hashes.
func (t tree) grown() tree {
	return tree{t.size + 1, append(t.hashes, must(tlog.StoredHashes(t.size, []byte(rand.Text()), t))...)}
}

func (t tree) rootAt(size int64) tlog.Hash { return must(tlog.TreeHash(size, t)) }

// submit returns the status, or 0 without an answer, and then the answer and the signed checkpoint.
func (l log) submit(url string, old int64, t tree) (int, string, string) {
	body := fmt.Appendf(nil, "old %d\n", old)
	if old > 0 {
		for _, hash := range must(tlog.ProveTree(t.size, old, t)) {
			body = fmt.Appendf(body, "%s\n", hash)
		}
	}
	checkpoint := torchwood.Checkpoint{Origin: l.signer.Name(), Tree: tlog.Tree{N: t.size, Hash: t.rootAt(t.size)}}
	signed := must(note.Sign(&note.Note{Text: checkpoint.String()}, l.signer))
	response, err := client.Post(url+"/add-checkpoint", "text/plain", bytes.NewReader(fmt.Appendf(body, "\n%s", signed)))
	if err != nil {
		return 0, "", ""
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, "", ""
	}
	return response.StatusCode, string(answer), string(signed)
}

// load verifies one cosignature in 100, since the clients share their cores with the witness.
func load(witnessKey, url string, logs int, duration time.Duration) {
	var clients sync.WaitGroup
	var cosigned atomic.Int64
	start := time.Now()
	for number := range logs {
		clients.Add(1)
		go func() {
			defer clients.Done()
			l := newLog(number, witnessKey)
			for t := (tree{}).grown(); time.Since(start) < duration; t = t.grown() {
				status, answer, signed := l.submit(url, t.size-1, t)
				demand(status == 200, status, answer)
				if t.size%100 == 1 {
					openCheckpoint(signed+answer, l.noteKey, witnessKey)
				}
				cosigned.Add(1)
			}
		}()
	}
	clients.Wait()
	fmt.Println(float64(cosigned.Load()) / time.Since(start).Seconds())
}
