package store

import (
	"iter"
	"slices"
	"strconv"

	"github.com/osiris-hdb/osiris/internal/join"
	"github.com/osiris-hdb/osiris/internal/view/internal/query"
)

// tuple is a row of a table, or of several joined, with the ids of the tables' rows.
type tuple struct {
	id  []byte
	row query.Row
}

func (t tuple) with(right tuple) tuple {
	return tuple{slices.Concat(t.id, right.id), slices.Concat(t.row, right.row)}
}

// joins is a plan's chain of joins, on the indexes in an Update.
type joins struct {
	update  *Update
	plan    *query.Plan
	stages  []join.Join[[]byte, tuple, tuple] // the first is unused
	indexes []index
	unique  bool // all tables have keys, so no tuple has a second copy
}

func newJoins(u *Update, plan *query.Plan) *joins {
	j := &joins{update: u, plan: plan, stages: make([]join.Join[[]byte, tuple, tuple], len(plan.Stages))}
	j.unique = !slices.ContainsFunc(u.state.Tables, func(columns []query.Column) bool { return !hasKey(columns) })
	for i := 1; i < len(plan.Stages); i++ {
		left, right := index{j, leftBuckets + strconv.Itoa(i), false}, index{j, rightBuckets + strconv.Itoa(i), plan.Stages[i].Outer}
		j.indexes = append(j.indexes, left, right)
		j.stages[i] = join.Join[[]byte, tuple, tuple]{
			Left: left, Right: right, Matched: func(left, right tuple, copies int) { j.pass(i, left.with(right), copies) },
		}
		if plan.Stages[i].Outer {
			nobody := tuple{query.AppendPart(nil, nil), query.Null(plan.Stages[i].Width)}
			j.stages[i].Unmatched = func(left tuple, copies int) { j.pass(i, left.with(nobody), copies) }
		}
	}
	return j
}

// addToTable changes each stage that reads a table. It does nothing to nil joins.
func (j *joins) addToTable(table int, t tuple, copies int) {
	if j == nil {
		return
	}
	for i, stage := range j.plan.Stages {
		if stage.Table == table {
			j.addToStage(i, t, copies)
		}
	}
}

func (j *joins) addToStage(i int, t tuple, copies int) {
	stage := &j.plan.Stages[i]
	if !stage.Input.Admits(t.row) {
		return
	}
	if i == 0 {
		j.pass(0, t, copies)
	} else if key, matches := stage.Right.Of(t.row); matches {
		j.stages[i].AddRight(key, t, copies)
	}
}

// pass hands what a stage has made to the next.
func (j *joins) pass(from int, t tuple, copies int) {
	if !j.plan.Stages[from].Output.Admits(t.row) {
		return
	}
	if from == len(j.stages)-1 {
		j.update.addRow(t.id, j.plan.Project(t.row), copies)
		return
	}
	stage, next := &j.plan.Stages[from+1], &j.stages[from+1]
	if key, matches := stage.Left.Of(t.row); matches && stage.Gate.Admits(t.row) {
		next.AddLeft(key, t, copies)
	} else if stage.Outer {
		next.Unmatched(t, copies)
	}
}

// stored returns what a key has before copies of a content come or go. Where that is certain, it saves the search.
func (j *joins) stored(bucket string, key, content []byte, copies int) []byte {
	if j.unique {
		return counted(max(-copies, 0), content)
	}
	return j.update.get(bucket, key)
}

// clear empties the indexes and the view.
func (j *joins) clear() {
	u := j.update
	for _, x := range j.indexes {
		for key := range u.scan(x.bucket, nil) {
			u.set(x.bucket, key, nil)
		}
	}
	for id, stored := range u.scan(rowsBucket, nil) {
		copies, row := uncount(stored)
		u.addRow(id, row, -copies)
	}
}

// index is a join.Index in a bucket. An id has one row at a time, since an update removes before it adds.
type index struct {
	*joins
	bucket string
	// totals stores the sum of copies under each bare key, for Has. A search might pass many deleted rows.
	totals bool
}

func (x index) Add(key []byte, t tuple, copies int) {
	place, cells := slices.Concat(key, t.id), pack(nil, t.row...)
	had, _ := uncount(x.stored(x.bucket, place, cells, copies))
	if x.update.set(x.bucket, place, counted(had+copies, cells)); x.totals {
		total, _ := uncount(x.update.get(x.bucket, key))
		x.update.set(x.bucket, key, counted(total+copies, nil))
	}
}

func (x index) Rows(key []byte) iter.Seq2[tuple, int] {
	return func(yield func(tuple, int) bool) {
		for found, stored := range x.update.scan(x.bucket, key) {
			if copies, cells := uncount(stored); len(found) > len(key) && !yield(tuple{found[len(key):], unpack(cells)}, copies) {
				return
			}
		}
	}
}

func (x index) Len(key []byte) (rows int) {
	for range x.Rows(key) {
		rows++
	}
	return rows
}

// Has needs totals. Only a left join asks it, of its right side.
func (x index) Has(key []byte) bool { return len(x.update.get(x.bucket, key)) > 0 }
