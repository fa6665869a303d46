package topic

import (
	"context"
	"fmt"
	"time"

	"tidemark/internal/kafka"
	"tidemark/internal/model"
)

// These limits catch a slip of the keyboard before it reaches Kafka, where partitions cannot be removed again.
const (
	mostPartitions = 10_000
	mostReplicas   = 100
)

// Spec describes a topic to create. A field that is nil or empty takes the broker's default.
type Spec struct {
	Name       string
	Partitions int64
	Replicas   *int64
	// Cleanup is a value of Kafka's cleanup.policy, such as delete or compact.
	Cleanup   string
	Retention *time.Duration
}

// Validate blames every field that is wrong. Create calls it too.
func (s Spec) Validate() error {
	var errs []error
	if !model.IsTopicName(s.Name) {
		errs = append(errs, model.RefuseField("name", "a topic's name is 1 to 249 Latin letters, digits, dots, underscores and hyphens"))
	}
	if s.Replicas != nil {
		errs = append(errs, model.RequireBetween("replicas", *s.Replicas, 1, mostReplicas))
	}
	if s.Retention != nil && (*s.Retention < 0 || *s.Retention > model.MaxRetentionDays*model.Day) {
		errs = append(errs, model.RefuseRetention("retention", model.FormatDays(*s.Retention)))
	}
	errs = append(errs, validatePartitionCount(s.Partitions))
	return model.All(errs...)
}

func validatePartitionCount(partitions int64) error {
	return model.RequireBetween("partitions", partitions, 1, mostPartitions)
}

func (s Spec) settings() []kafka.Setting {
	var settings []kafka.Setting
	if s.Cleanup != "" {
		settings = append(settings, kafka.Setting{Name: "cleanup.policy", Value: s.Cleanup})
	}
	if s.Retention != nil {
		settings = append(settings, kafka.Setting{Name: "retention.ms", Value: fmt.Sprint(s.Retention.Milliseconds())})
	}
	return settings
}

// Create creates a topic. It needs an administrator.
func (s *Service) Create(ctx context.Context, actor model.Actor, cluster model.ClusterID, spec Spec) error {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return err
	}
	if err := spec.Validate(); err != nil {
		return err
	}
	c, err := s.connect(ctx, cluster)
	if err != nil {
		return err
	}
	replicas := int16(-1) // Kafka reads -1 as the broker's default.
	if spec.Replicas != nil {
		replicas = int16(*spec.Replicas)
	}
	settings := spec.settings()
	if err := c.client.CreateTopic(ctx, spec.Name, int32(spec.Partitions), replicas, settings); err != nil {
		return err
	}
	details := changed("partitions", "", fmt.Sprint(spec.Partitions))
	for _, setting := range settings {
		details.Fields = append(details.Fields, model.FieldChange{Field: setting.Name, After: setting.Value})
	}
	return s.journal(ctx, actor, c, model.Say("Created: %v", titleOf(spec.Name)), details)
}

// Grow gives a topic so many partitions in all. Keys then go to other partitions than before, so a key's old and new
// messages may be processed out of order. It needs an administrator.
func (s *Service) Grow(ctx context.Context, actor model.Actor, cluster model.ClusterID, topic string, partitions int64) error {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return err
	}
	if err := validatePartitionCount(partitions); err != nil {
		return err
	}
	c, err := s.connect(ctx, cluster)
	if err != nil {
		return err
	}
	offsets, err := c.offsetsOf(ctx, topic)
	if err != nil {
		return err
	}
	if err := c.client.GrowTopic(ctx, topic, int(partitions)); err != nil {
		return model.InField("partitions", err)
	}
	details := changed("partitions", fmt.Sprint(len(offsets[topic].Partitions)), fmt.Sprint(partitions))
	return s.journal(ctx, actor, c, model.Say("Changed: %v", titleOf(topic)), details)
}

// ChangeSetting sets one of a topic's settings, and reports whether that has changed it. An empty value goes back to the
// broker's. It needs an administrator.
func (s *Service) ChangeSetting(ctx context.Context, actor model.Actor, cluster model.ClusterID, topic, name, value string) (bool, error) {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return false, err
	}
	if err := model.Require("setting", name != ""); err != nil {
		return false, err
	}
	c, err := s.connect(ctx, cluster)
	if err != nil {
		return false, err
	}
	// A login may have the right to change settings without the right to read them. The journal then lacks the old value.
	var before string
	var wasSo bool
	for _, setting := range c.client.TopicSettings(ctx, topic)[topic].Settings {
		if setting.Name == name {
			before = setting.Value
			wasSo = value == "" && !setting.Own || value != "" && setting.Own && setting.Value == value
		}
	}
	// The change is sent in any case, since the broker that was asked may not yet know of the last one.
	if err := c.client.SetTopicSetting(ctx, topic, kafka.Setting{Name: name, Value: value}); err != nil {
		return false, model.InField("value", err)
	}
	if wasSo {
		return false, nil
	}
	return true, s.journal(ctx, actor, c, model.Say("Changed: %v", titleOf(topic)), changed(name, before, value))
}

// Delete deletes a topic with its messages, for good; confirmation must repeat its name. The buses that read it keep
// their positions. It needs an administrator.
func (s *Service) Delete(ctx context.Context, actor model.Actor, cluster model.ClusterID, topic, confirmation string) error {
	if err := actor.Require(model.RoleAdmin); err != nil {
		return err
	}
	if confirmation != topic {
		return model.RefuseField("name", "type the topic's name exactly")
	}
	c, err := s.connect(ctx, cluster)
	if err != nil {
		return err
	}
	if err := c.client.DeleteTopic(ctx, topic); err != nil {
		return err
	}
	return s.journal(ctx, actor, c, model.Say("Deleted: %v", titleOf(topic)), model.Details{})
}

func changed(field, before, after string) model.Details {
	return model.Details{Fields: []model.FieldChange{{Field: field, Before: before, After: after}}}
}
