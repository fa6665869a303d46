package form

import (
	"strconv"
	"strings"

	"tidemark/internal/model"
	"tidemark/internal/service/directory"
)

// Dispatcher is the dispatcher form.
type Dispatcher struct {
	Head
	Name              string `schema:"name"`
	TransportThreads  string `schema:"transport_threads"`
	ProcessingThreads string `schema:"processing_threads"`
}

// DispatcherOf fills the form.
func DispatcherOf(d model.Dispatcher) Dispatcher {
	return Dispatcher{
		Head: Head{ID: int64(d.ID), Version: directory.VersionOf(d)},
		Name: d.Name, TransportThreads: strconv.Itoa(d.TransportThreads), ProcessingThreads: strconv.Itoa(d.ProcessingThreads),
	}
}

// Model returns the dispatcher as it was typed.
func (f *Dispatcher) Model() (model.Dispatcher, error) {
	transport, transportErr := Number("transport_threads", f.TransportThreads)
	processing, processingErr := Number("processing_threads", f.ProcessingThreads)
	return model.Dispatcher{
		ID: model.DispatcherID(f.ID), Name: strings.TrimSpace(f.Name), TransportThreads: int(transport), ProcessingThreads: int(processing),
	}, model.All(transportErr, processingErr)
}
