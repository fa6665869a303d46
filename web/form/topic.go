package form

import (
	"fmt"
	"slices"
	"strings"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
)

// KafkaTopic is the forms that create and change a topic.
type KafkaTopic struct {
	Head
	Name       string `schema:"name"`
	Partitions string `schema:"partitions"`
	Replicas   string `schema:"replicas"`
	Cleanup    string `schema:"cleanup"`
	Retention  string `schema:"retention"`
	Setting    string `schema:"setting"`
	Value      string `schema:"value"`
}

// PartitionCount is how many partitions the topic is to have.
func (f *KafkaTopic) PartitionCount() (int32, error) {
	n, err := Number("partitions", f.Partitions)
	return int32(n), model.All(err, model.RequireBetween("partitions", n, 1, 10_000))
}

// New returns what a new topic needs besides its partitions. A field left empty takes the broker's default.
func (f *KafkaTopic) New() (replicas int16, settings []kafka.Setting, _ error) {
	var errs []error
	if f.Name = strings.TrimSpace(f.Name); !model.IsTopicName(f.Name) {
		errs = append(errs, model.RefuseField("name", "a topic's name is 1 to 249 Latin letters, digits, dots, underscores and hyphens"))
	}
	if replicas = -1; f.Replicas != "" {
		n, err := Number("replicas", f.Replicas)
		replicas, errs = int16(n), append(errs, err, model.RequireBetween("replicas", n, 1, 100))
	}
	if f.Cleanup != "" {
		settings = append(settings, kafka.Setting{Name: "cleanup.policy", Value: f.Cleanup})
	}
	if f.Retention != "" {
		retention, err := days("retention", f.Retention)
		settings, errs = append(settings, kafka.Setting{Name: "retention.ms", Value: fmt.Sprint(retention.Milliseconds())}), append(errs, err)
	}
	return replicas, settings, model.All(errs...)
}

// NameFilter chooses among a cluster's topics or groups.
type NameFilter struct {
	Paging
	Cluster model.ClusterID `schema:"cluster"`
	Name    string          `schema:"name"`
}

// Chosen returns the items whose names hold the filter's text: those of the current page, and one more if there is one.
func Chosen[T any](f NameFilter, items []T, name func(T) string) []T {
	items = slices.DeleteFunc(items, func(item T) bool {
		return !strings.Contains(strings.ToLower(name(item)), strings.ToLower(strings.TrimSpace(f.Name)))
	})
	offset, limit := f.Window()
	return items[min(offset, len(items)):min(offset+limit, len(items))]
}
