package templates

import (
	"tidemark/internal/model"
	"tidemark/internal/service/monitor"
)

// tone is a colour's CSS class. It always comes with words and an icon.
type tone string

const (
	toneNeutral tone = "tone-neutral"
	toneInfo    tone = "tone-info"
	toneGood    tone = "tone-good"
	toneWarn    tone = "tone-warn"
	toneBad     tone = "tone-bad"
)

// look is how a state is shown.
type look struct {
	label model.Phrase
	tone  tone
	icon  string
}

func stateLook(state monitor.State) look {
	switch state {
	case monitor.StateWaiting:
		return look{model.Say("Waiting"), toneBad, "triangle-alert"}
	case monitor.StateNoWorker:
		return look{model.Say("No worker"), toneBad, "unplug"}
	case monitor.StateBlocked:
		return look{model.Say("Blocked"), toneWarn, "ban"}
	case monitor.StateStopping:
		return look{model.Say("Stopping"), toneInfo, "loader"}
	case monitor.StateStarting:
		return look{model.Say("Starting"), toneInfo, "loader"}
	case monitor.StateRunning:
		return look{model.Say("Running"), toneGood, "circle-check"}
	case monitor.StateScheduled:
		return look{model.Say("Scheduled"), toneInfo, "clock"}
	case monitor.StateStopped:
	}
	return look{model.Say("Stopped"), toneNeutral, "circle-stop"}
}

func outcomeLook(run model.Run) look {
	label := run.Outcome.Phrase()
	switch run.Outcome {
	case model.OutcomeCompleted:
		return look{label, toneGood, "circle-check"}
	case model.OutcomeStopped:
		return look{label, toneNeutral, "circle-stop"}
	case model.OutcomeInterrupted:
		return look{label, toneWarn, "unplug"}
	case model.OutcomeFailed:
		return look{label, toneBad, "triangle-alert"}
	}
	return look{label, toneInfo, "loader"}
}

func kindLabel(kind model.RunKind) model.Phrase {
	switch kind {
	case model.RunScheduled:
		return model.Say("By schedule")
	case model.RunOnce:
		return model.Say("By hand")
	case model.RunContinuous:
	}
	return model.Say("Continuous")
}

func noteClass(state model.PositionState) string {
	switch state {
	case model.PositionMissing, model.PositionUnknown:
		return "bad"
	case model.PositionAhead, model.PositionExpired, model.PositionRecreated:
		return "warn"
	default:
		return "muted"
	}
}
