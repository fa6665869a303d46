package store

import (
	"tidemark/internal/model"
)

// reasonColumns selects the reason of a row e of exceptions, which may be absent. A reason that storage format 1
// wrote has only its text, and is read as model.ReasonText.
const reasonColumns = `
	coalesce(e.reason_code, case when e.reason is not null then 'text' end, ''),
	case when e.reason_code is null and e.reason is not null then jsonb_build_array(jsonb_build_object('literal', e.reason)) else e.reason_args end,
	case when e.blocker_batch is null then 0 else e.partition_id end, coalesce(e.blocker_batch, 0), coalesce(e.blocker_index, 0)`

// noReason is the assignments that clear an exception's reason.
const noReason = `reason = null, reason_code = null, reason_args = null, blocker_batch = null, blocker_index = null`

func reasonFields(r *model.Reason) []any {
	return []any{&r.Code, &r.Args, &r.Blocker.Partition, &r.Blocker.Batch, &r.Blocker.Index}
}

// encodeReasonArgs returns nil, which is stored as null, for a reason with no arguments.
func encodeReasonArgs(r model.Reason) []byte {
	if len(r.Args) == 0 {
		return nil
	}
	return storableJSON(r.Args)
}
